//! Schemas made at run time.
//!
//! ```
//! use helve_core::schema::{array, enum_of, integer, object, optional, string};
//!
//! let stop = object([
//!     ("stop", enum_of(["pickup", "delivery"])),
//!     ("minutes", integer().min(0).max(1440)),
//! ]);
//! let route = object([("stops", array(stop).min(1)), ("note", optional(string()))]);
//! assert_eq!(route.as_json()["required"], helve_core::json!(["stops"]));
//! ```

pub(crate) mod aliases;
pub(crate) mod build;
mod contract;
mod derive;
mod mistakes;
pub(crate) mod nulls;
pub(crate) mod param_headers;
mod portable;
mod remote;
pub(crate) mod typescript;
pub(crate) mod validator;
pub(crate) mod view;

pub use build::{
    Schema, array, boolean, enum_of, imported, integer, nullable, number, object, optional, raw,
    string,
};
pub(crate) use contract::Contract;
pub(crate) use derive::Generator;
pub use derive::of;
pub(crate) use mistakes::MISPLACED_RULE;
pub(crate) use view::{Shape, Types, is_nullable, length_keywords};
