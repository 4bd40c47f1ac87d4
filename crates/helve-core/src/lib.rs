//! Tool definitions and the call pipeline of Helve.
