//! The one reading of JSON Schema: drafts, references, lists of types, tuples and unions.
//!
//! The validator, repair, the command line, the providers and OpenAPI all read schemas through it.
//! Nothing here fails on a malformed schema, and nothing is fetched.
//!
//! A [`View`] is a whole schema, and says where its references lead. [`View::parts`] gives all the
//! schemas that speak of one value, and a `Shape` what they allow between them. [`Types`] reads
//! `type`, and [`Form`] says what any keyword holds.

#![expect(missing_docs, reason = "only Helve's own crates name these items")]

mod aliases;
mod document;
mod draft;
mod keywords;
mod references;
mod resources;
mod shape;
mod types;
pub(super) mod walk;

pub(crate) use aliases::{KEY_ALIASES, OTHER_VALUE, VALUE_ALIASES, aliases_of};
pub use document::{Part, View};
pub(crate) use draft::{Draft, upgrade_draft_7};
pub use draft::{dependency_keyword, modern_name};
pub use keywords::{Form, UNIONS, all_of, properties, required, unions};
pub(crate) use keywords::{Object, count, values};
pub(crate) use references::MAX_DEPTH;
pub(crate) use resources::{RECURSIVE, Resources, Target};
pub(crate) use shape::Shape;
pub use types::{Types, type_list};
pub(crate) use types::{is_nullable, length_keywords};
pub use walk::bottom_up;
