//! The codes of errors, and [`Scripts`], which gives a toolset the tool `run_code`.

pub use helve_code::{ScriptLimits, Scripts};
pub use helve_core::code::*;
