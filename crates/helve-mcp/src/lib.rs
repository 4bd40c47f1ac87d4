//! The Model Context Protocol for Helve toolsets.
