//! Coding tools for AI agents, confined to a directory.
