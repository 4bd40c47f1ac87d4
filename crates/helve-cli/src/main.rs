//! The helve binary: coding tools and MCP servers behind one command line.
fn main() {}
