//! Tests of the rewrite and its way back, through a [`Provider`].

mod generated;
mod reported;
mod rules;

use helve_core::{Call, Effect, Tool, Toolset, Value, schema};

use crate::hosts::providers::{NoteKind, Provider, Target};

fn tool(name: &str, input: Value) -> Tool {
    let builder = Tool::builder(name, Effect::Read).description("Does it.");
    builder.input(schema::imported(input)).handler(|_: Value, _| async { "done" })
}

fn toolset(tools: impl IntoIterator<Item = Tool>) -> Toolset {
    Toolset::builder("garden").tools(tools).build().unwrap()
}

/// A provider of one tool, named `t`.
fn provider(target: Target, strict: bool, input: &Value) -> Provider {
    Provider::new(target, &toolset([tool("t", input.clone())])).strict(strict)
}

/// One for every target, strict and not.
fn providers(input: &Value) -> Vec<Provider> {
    let modes = Target::ALL.iter().flat_map(|target| [(*target, false), (*target, true)]);
    modes.map(|(target, strict)| provider(target, strict, input)).collect()
}

/// The declarations, out of their wrappers.
fn declared(provider: &Provider) -> Vec<Value> {
    let tools = provider.declarations();
    let list = tools[0].get("functionDeclarations").unwrap_or(&tools).as_array().unwrap();
    let bare = |tool: &Value| tool.get("function").or(tool.get("toolSpec")).unwrap_or(tool).clone();
    list.iter().map(bare).collect()
}

/// The schema of the first declaration.
fn exported(provider: &Provider) -> Value {
    let tool = &declared(provider)[0];
    let places = ["/parameters", "/parametersJsonSchema", "/input_schema", "/inputSchema/json"];
    places.iter().find_map(|place| tool.pointer(place)).cloned().unwrap_or_default()
}

fn is_strict(provider: &Provider) -> bool {
    declared(provider)[0]["strict"] == true
}

fn has_note(provider: &Provider, kind: NoteKind, path: &str) -> bool {
    provider.lint().iter().any(|note| note.kind() == kind && note.path() == path)
}

/// Whether the pipeline takes a model's arguments for `t`.
fn accepts(provider: &Provider, arguments: Value) -> bool {
    let (name, arguments) = provider.restore("t", arguments);
    provider.toolset.check(Call::new(name, arguments)).is_ok()
}
