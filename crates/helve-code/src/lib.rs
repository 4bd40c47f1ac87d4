//! Scripts that call the tools of a Helve toolset. Authors reach this crate as `helve::code`.
//!
//! [`Scripts`] gives a toolset the tool `run_code`, which runs JavaScript within [`ScriptLimits`].
//! Each call that a script makes crosses the whole pipeline, and only what the script logs or
//! returns reaches the model.
//!
//! ```
//! use helve_code::Scripts;
//! use helve_core::{Call, Effect, Tool, Toolset, Value, json, schema};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let greet = Tool::builder("greet", Effect::Read)
//!     .description("Say hello.")
//!     .input(schema::object([("name", schema::string())]))
//!     .handler(|args: Value, _| async move { format!("hello {}", args["name"]) });
//! let toolset = Toolset::builder("demo").tool(greet).include(Scripts::new()).build()?;
//!
//! let code = "return (await tools.greet({name: 'you'})).text.toUpperCase()";
//! let outcome = toolset.call(Call::new("run_code", json!({"code": code}))).await;
//! assert_eq!(outcome.text(), r#"HELLO "YOU""#);
//! # Ok(())
//! # }
//! ```

mod calls;
mod engine;
mod limits;
mod output;
mod places;
mod platform;
mod report;
mod run;
mod scripts;
mod source;

pub use limits::ScriptLimits;
pub use scripts::Scripts;
