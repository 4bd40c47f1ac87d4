//! Write an agent tool once; serve it over MCP, a command line and more.
