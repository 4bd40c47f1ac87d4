//! Streamable HTTP: the `/mcp` endpoint, in both eras.
//!
//! A POST is read (`body`), placed in its era (`routing`) and handed to a session (`post`): a legacy client's own
//! (`sessions`), or else one that lasts for that request, so that no two clients share request ids. What comes of it
//! goes through a `pipe`, and `reply` turns that into JSON or an event stream.

mod body;
mod endpoint;
mod get_stream;
mod media;
mod pipe;
mod post;
mod quota;
mod rejection;
mod reply;
mod route;
mod routing;
mod sessions;

pub use endpoint::StreamableHttp;
