//! The attribute macros of Helve. Use them through the `helve` crate, which re-exports them.
//!
//! [`macro@tool`] makes a tool of a function, and [`macro@data`] makes a struct or an enum fit to
//! be a tool's argument or result. Both read `#[arg(..)]`, which states an argument's rules.
//! [`macro@resource`] and [`macro@prompt`] do for MCP's resources and prompts what `tool` does for
//! tools, and [`macro@tools`] lets all three stand on methods.
//!
// `helve` runs this example. A dev-dependency from here would build all of it again for the host.
#![cfg_attr(not(doctest), doc = include_str!("example.md"))]

mod aliases;
mod arg;
mod data;
mod docs;
mod error_codes;
mod mistakes;
mod options;
mod tool;

use proc_macro::TokenStream;

/// Makes a tool of a function: leaves `NAME` as it is, and adds `NAME_tool() -> Tool`.
///
/// The doc comments on the function and on its parameters are what the model reads. Parameters of
/// type `Context` and `State<T>` are supplied by the toolset; every other one is an argument.
///
/// | Key | Meaning |
/// |---|---|
/// | `effect = read` | Required: `read`, `write`, `destructive` or `exec` |
/// | `name`, `title`, `description`, `namespace`, `version` | Text, as in `title = "Repeat"` |
/// | `idempotent`, `open_world`, `confirm`, `deferred`, `background`, `starts_jobs`, `job_input`, `cli_skip` | Flags, bare or `= false` |
/// | `approval = path` | Words the approval: a function with the same parameters, async if this one is |
/// | `mentions = "name"` | A tool that the texts name, and that a namespace renames; repeats |
/// | `snippet = ".."`, `guideline = ".."` | Text for the system prompt; `guideline` repeats |
/// | `ignore_key = ".."`, `key_hint(key = "..")` | A key that is no argument: dropped, or refused in these words; both repeat |
/// | `secret = "NAME"` | A secret that the handler may read; repeats |
/// | `accepts = {..}`, `rejects = {..}` | Example arguments, as JSON; both repeat |
/// | `timeout = "30s"` | A whole number of `ms`, `s`, `m` or `h`, or a `Duration` |
/// | `cost(bytes = N)`, `cost(compute_ms = N)` | The most that one call may use |
/// | `result_limit = N`, `keep = head` or `tail` | The cap on the result, and the end to keep |
/// | `meta(key = json)`, `extension = value` | Data for clients and for hosts; both repeat |
/// | `cli_formatter = path` | A `fn(&Outcome) -> String` for the command line |
/// | `crate = path` | Where Helve is, if not at `::helve` |
///
/// On an argument, `#[arg(..)]` takes:
///
/// | Key | Meaning |
/// |---|---|
/// | `length(min = 1, max = 9)` | Characters of a string, items of a list, entries of a map |
/// | `inner(length(max = 20))` | Rules for each item of a list |
/// | `range(min = 1, max = 9)` | Inclusive bounds of a number |
/// | `pattern = ".."`, `format = ".."` | A regular expression; a JSON Schema format |
/// | `default`, `default = value` | The value when the argument is left out |
/// | `rename = ".."`, `description = ".."` | In place of the name; in place of the doc comment |
/// | `flatten` | The fields of this struct are arguments of the tool |
/// | `header = ".."` | MCP clients copy the argument into the HTTP header `Mcp-Param-..` |
/// | `positional`, `parser = path` | On the command line: no flag; a parser for the text |
#[proc_macro_attribute]
pub fn tool(options: TokenStream, item: TokenStream) -> TokenStream {
    tool::expand(options.into(), item.into()).into()
}

/// Lets [`macro@tool`], [`macro@resource`] and [`macro@prompt`] stand on the methods of an `impl`
/// block, and adds `Type::tools()`, which gives them all to `ToolsetBuilder::include`.
///
/// A method takes `&self` or `self: Arc<Self>`, which is the toolset's state of that type. For a
/// further block of the same type, name the function: `#[tools(name = admin_tools)]`. Write
/// `#[tools(crate = path)]` if Helve is not at `::helve`.
#[proc_macro_attribute]
pub fn tools(options: TokenStream, item: TokenStream) -> TokenStream {
    tool::block::expand(options.into(), item.into()).into()
}

/// Makes an MCP resource of a function: leaves `NAME` as it is, and adds `NAME_resource()`.
///
/// It starts with the URI, as in `#[resource("notes://note/{id}")]`. Each variable fills the
/// parameter of its name. Doc comments, `#[arg]`, `State<T>` and `Context` are as for a tool.
///
/// | Key | Meaning |
/// |---|---|
/// | `name`, `title`, `description`, `mime_type` | Text, as in `mime_type = "text/markdown"` |
/// | `timeout = "30s"` | The deadline |
/// | `allow_if = path` | A `fn(Option<&Caller>) -> bool` that says who is offered it; repeats |
/// | `complete(id = path)` | An async `fn(Partial, Context)` that suggests values; repeats |
/// | `list = path` | An async `fn(Context)` that lists the resources of a template |
/// | `crate = path` | Where Helve is, if not at `::helve` |
#[proc_macro_attribute]
pub fn resource(options: TokenStream, item: TokenStream) -> TokenStream {
    tool::content::expand(tool::content::Kind::Resource, options.into(), item.into()).into()
}

/// Makes an MCP prompt of a function: leaves `NAME` as it is, and adds `NAME_prompt()`.
///
/// Parameters and doc comments are as for a tool. It takes the keys of [`macro@resource`], except
/// `mime_type` and `list`.
#[proc_macro_attribute]
pub fn prompt(options: TokenStream, item: TokenStream) -> TokenStream {
    tool::content::expand(tool::content::Kind::Prompt, options.into(), item.into()).into()
}

/// Gives each variant of a thiserror enum a code, which a plain `?` carries to the tool's caller.
///
/// It goes above `#[derive(thiserror::Error)]`. Each variant, or a struct, takes
/// `#[code = "not_found"]`, and one on an enum is the default of its variants. A variant that is
/// `#[error(transparent)]` has the code of its field.
///
/// Write `#[error_codes(crate = path)]` if Helve is not at `::helve`.
#[proc_macro_attribute]
pub fn error_codes(options: TokenStream, item: TokenStream) -> TokenStream {
    error_codes::expand(options.into(), item.into()).into()
}

/// Makes a struct or an enum fit to be a tool's argument, or its result inside `Json`.
///
/// It derives `Serialize`, `Deserialize` and `JsonSchema` through Helve's own copies of serde and
/// schemars, less any that a `#[derive]` below it names. `#[serde(..)]` and `#[schemars(..)]` work
/// as usual. Fields take the `#[arg(..)]` keys of [`macro@tool`], except `positional` and `parser`.
///
/// Write `#[data(crate = path)]` if Helve is not at `::helve`.
#[proc_macro_attribute]
pub fn data(options: TokenStream, item: TokenStream) -> TokenStream {
    data::expand(options.into(), item.into()).into()
}
