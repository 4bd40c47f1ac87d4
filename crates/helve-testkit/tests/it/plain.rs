//! `serve --http`: the plain routes, the OpenAPI document and the serving loop.

mod calls;
mod drain;
mod limits;
mod mounted;
mod openapi;
pub(crate) mod server;
pub(crate) mod wire;
