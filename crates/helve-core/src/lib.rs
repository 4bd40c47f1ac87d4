//! Tool definitions and the pipeline that every call crosses. Authors depend on `helve`, which
//! re-exports all of this.
//!
//! A [`Tool`] is a definition with a handler. Tools meet in a [`Toolset`]. A host turns a request
//! into a [`Call`], hands it to [`Toolset::call`], and turns the [`Outcome`] into its own dialect.
//!
//! ```
//! use helve_core::{Call, Effect, Tool, Toolset, Value, json, schema};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let double = Tool::builder("double", Effect::Read)
//!     .description("Double a number.")
//!     .input(schema::object([("n", schema::integer().min(0).max(99))]))
//!     .handler(|args: Value, _| async move { args["n"].as_u64().unwrap_or(0) * 2 });
//! let toolset = Toolset::builder("sums").tool(double).build()?;
//!
//! assert_eq!(toolset.call(Call::new("double", json!({"n": "21"}))).await.text(), "42");
//! assert_eq!(
//!     toolset.call(Call::new("double", json!({"n": 100}))).await.text(),
//!     "invalid_input: double was not run; its arguments have 1 problem.\n- n: must be at most 99."
//! );
//! # Ok(())
//! # }
//! ```

mod ask;
mod audit;
mod backlog;
mod budget;
mod call;
mod caller;
pub mod code;
mod content;
mod context;
mod credential;
mod discovery;
mod effect;
mod error;
mod event;
mod exact;
mod examples;
mod extensions;
mod into_outcome;
mod outcome;
mod path;
mod pipeline;
mod platform;
mod prompt;
mod redact;
mod run;
pub mod schema;
mod secret;
mod state;
pub mod text;
mod tool;
mod toolset;

pub use ask::{Answer, Question, Verdict};
pub use audit::AuditLog;
pub use budget::{Budget, Cost, Usage};
pub use call::Call;
pub use caller::Caller;
pub use content::Content;
pub use context::Context;
pub use effect::{Effect, ParseEffectError};
pub use error::{Ran, ToolError, ToolResult};
pub use event::{Event, Level};
pub use examples::{TestReport, assert_examples};
pub use into_outcome::{IntoOutcome, Json};
pub use outcome::Outcome;
pub use path::resolve_user_path;
pub use pipeline::{Next, Record};
pub use prompt::{Prompt, PromptContext, Section, SectionKind};
pub use run::Run;
pub use schema::Schema;
pub use secret::Secret;
pub use state::State;
pub use text::Keep;
pub use tool::{CliLayout, Input, Tool, ToolBuilder};
pub use toolset::{
    BuildError, Changes, GlobError, Limits, Policy, Toolset, ToolsetBuilder, ToolsetHandle,
};

pub use serde_json::{Value, json};
pub use tokio_util::sync::CancellationToken;
pub use {schemars, serde, serde_json};

/// Support for the macros and for Helve's other crates. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::backlog::{Unread, has_held_calls};
    pub use crate::credential::{
        credentials_in, holds_credential, is_credential, names_credential, stand_in_for,
    };
    pub use crate::exact::{read_arguments, read_message, read_number, stands_for};
    pub use crate::pipeline::{Access, Order, Turn, count_values, grace_period};
    pub use crate::redact::Redactor;
    pub use crate::schema::marks::{MARK, Mark, marks};
    pub use crate::schema::walk::{bottom_up as each_schema, resolve as resolve_reference};
    pub use crate::tool::{Param, Params, Rules};
    pub use {schemars, serde, serde_json};
}
