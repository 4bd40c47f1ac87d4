//! `serve --http`: the plain routes, the OpenAPI document and the serving loop.

mod calls;
mod drain;
mod limits;
mod mounted;
mod openapi;
mod server;
