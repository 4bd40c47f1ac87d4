use std::pin::Pin;

use crate::ToolResult;

/// What [`Embedder::embed`] returns: `Box::pin(async move { … })`.
pub type Embedding<'a> = Pin<Box<dyn Future<Output = ToolResult<Vec<Vec<f32>>>> + Send + 'a>>;

/// A model that gives similar vectors to texts of similar meaning.
/// [`Policy::embedder`](crate::Policy::embedder) puts it to use.
pub trait Embedder: Send + Sync + 'static {
    /// A vector for each text, in order. They need not be normalised.
    ///
    /// A call has at most 32 texts of 1 to 500 bytes, and is dropped after a minute. Whoever searched
    /// is shown an error's message, so keep secrets out of it.
    fn embed<'a>(&'a self, texts: &'a [String]) -> Embedding<'a>;

    /// Gives `found` the place and vector of each text that was kept for the model of this
    /// fingerprint. It may block.
    #[doc(hidden)]
    fn __recall(&self, _model: &[f32], _texts: &[String], _found: &mut dyn FnMut(usize, &[f32])) {}

    /// Keeps vectors for a later process. It may block.
    #[doc(hidden)]
    fn __keep(&self, _model: &[f32], _texts: &[String], _vectors: &[Vec<f32>]) {}
}
