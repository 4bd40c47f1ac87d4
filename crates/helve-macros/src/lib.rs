//! The attribute macros of Helve.
