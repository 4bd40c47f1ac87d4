//! OAuth against a scripted authorisation server: through the binary, and through the library.

mod commands;
mod library;
mod server;
