//! Search by meaning, through an endpoint in the style of OpenAI's `POST /v1/embeddings`.
//!
//! Give an [`Endpoint`] to [`Policy::embedder`](crate::Policy::embedder). The shared options
//! `--embeddings-url` and `--embeddings-model` do the same.

mod cache;
mod endpoint;

pub use endpoint::Endpoint;
