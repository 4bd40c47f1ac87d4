//! Scripts that call the tools of a Helve toolset.
