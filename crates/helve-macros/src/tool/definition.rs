//! The keys of `#[tool(..)]`, as calls on the core's `ToolBuilder`.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::{Error, Expr, Ident, ItemFn, Path, Result};

use crate::mistakes::{Mistakes, nearest};
use crate::options::{Entry, Keys, entries, literal, string_literal};
use crate::{arg, docs};

const KEYS: Keys = Keys {
    owner: "`#[tool]`",
    once: &[
        "effect",
        "name",
        "title",
        "description",
        "namespace",
        "version",
        "idempotent",
        "open_world",
        "confirm",
        "approval",
        "deferred",
        "background",
        "starts_jobs",
        "job_input",
        "snippet",
        "timeout",
        "cost",
        "result_limit",
        "keep",
        "cli_skip",
        "cli_formatter",
        "crate",
    ],
    repeatable: &[
        "guideline",
        "mentions",
        "secret",
        "accepts",
        "rejects",
        "meta",
        "extension",
        "ignore_key",
        "key_hint",
    ],
};

const COSTS: Keys = Keys { owner: "`cost(..)`", once: &["bytes", "compute_ms"], repeatable: &[] };
const EFFECTS: &[&str] = &["read", "write", "destructive", "exec"];

/// All of a tool but its parameters and its handler.
pub(super) struct Definition {
    /// The path of Helve.
    pub(super) helve: Path,
    /// An expression for the `ToolBuilder`.
    pub(super) builder: TokenStream,
    /// The function that words its approval.
    pub(super) approval: Option<Path>,
}

impl Definition {
    pub(super) fn read(
        options: TokenStream,
        helve: Path,
        function: &ItemFn,
        mistakes: &mut Mistakes,
    ) -> Self {
        let entries = KEYS.read(options.clone(), mistakes);
        let find = |key: &str| entries.iter().find(|entry| entry.key == key);
        let ident = &function.sig.ident;

        let helve: Path = find("crate")
            .and_then(|entry| mistakes.keep(entry.value("path::to::helve")))
            .unwrap_or(helve);
        if !mentions(&options, "effect") {
            let message = "a tool must state its effect: add `effect = read`, or `write`, \
                           `destructive` or `exec`";
            mistakes.add(TokenStream::new(), message);
        }
        // The stand-ins for a wrong effect or name never run: a mistake has been reported.
        let effect = find("effect")
            .and_then(|entry| mistakes.keep(entry.variant(EFFECTS)))
            .unwrap_or_else(|| Ident::new("Exec", Span::call_site()));
        let name = mistakes.keep(name(find("name"), ident)).unwrap_or_else(|| quote!(""));
        let mut builder = quote!(#helve::Tool::builder(#name, #helve::Effect::#effect));

        if !mentions(&options, "description") {
            match docs::description(&function.attrs) {
                Some(doc) => {
                    let text = docs::plain(&doc, &helve);
                    builder.extend(quote!(.description(#text)));
                }
                None => mistakes.add(ident, NO_DESCRIPTION),
            }
        }
        for entry in &entries {
            let calls = calls(entry, &helve, mistakes);
            builder.extend(mistakes.keep(calls));
        }
        let approval = find("approval").and_then(|entry| mistakes.keep(entry.value("function")));
        Self { helve, builder, approval }
    }
}

const NO_DESCRIPTION: &str = "a tool needs a description, which is how a model chooses it: \
                              write a doc comment, or `description = \"..\"`";

/// Whether the author wrote `key`, perhaps misspelled. That is one mistake, not also a missing key.
fn mentions(options: &TokenStream, key: &str) -> bool {
    let entries = entries(options.clone(), &mut Mistakes::default());
    entries.iter().any(|entry| nearest(&entry.key, &[key]).is_some())
}

/// The tool's name. One that is not a literal is left for `build()` to check.
fn name(entry: Option<&Entry>, function: &Ident) -> Result<TokenStream> {
    let (name, at) = match entry.map(Entry::text).transpose()? {
        None => (function.unraw().to_string(), function.to_token_stream()),
        Some(given) => match string_literal(&given) {
            Some(name) => (name, given.into_token_stream()),
            None => return Ok(given.into_token_stream()),
        },
    };
    let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.');
    if (1..=128).contains(&name.len()) && name.chars().all(allowed) {
        return Ok(quote!(#name));
    }
    let advice = if entry.is_some() { "" } else { "; give one with `name = \"..\"`" };
    let message =
        format!("a tool's name is 1 to 128 ASCII letters, digits, `_`, `-` or `.`{advice}");
    Err(Error::new_spanned(at, message))
}

/// The builder calls that one entry stands for.
fn calls(entry: &Entry, helve: &Path, mistakes: &mut Mistakes) -> Result<TokenStream> {
    let json = quote!(#helve::__private::serde_json::json!);
    let argument = match entry.key.as_str() {
        "crate" | "effect" | "name" | "approval" => return Ok(TokenStream::new()),
        "cost" => return cost(entry, helve, mistakes),
        "meta" => return meta(entry, &json, mistakes),
        "key_hint" => return key_hints(entry, mistakes),
        "idempotent" | "open_world" | "confirm" | "deferred" | "background" | "starts_jobs"
        | "job_input" | "cli_skip" => entry.flag()?,
        "accepts" | "rejects" => entry.json_object().map(|object| quote!(#json(#object)))?,
        "keep" => entry.variant(&["head", "tail"]).map(|end| quote!(#helve::Keep::#end))?,
        "timeout" => timeout(entry)?,
        "result_limit" => entry.expression("10_000")?,
        "extension" => entry.expression("value")?,
        "cli_formatter" => entry.expression("path::to::function")?,
        "description" => match entry.text()? {
            text if string_literal(&text).is_some_and(|text| text.trim().is_empty()) => {
                return Err(Error::new_spanned(text, NO_DESCRIPTION));
            }
            text => text.into_token_stream(),
        },
        _ => entry.text()?.into_token_stream(),
    };
    let method = entry.ident();
    Ok(quote!(.#method(#argument)))
}

fn cost(group: &Entry, helve: &Path, mistakes: &mut Mistakes) -> Result<TokenStream> {
    match COSTS.read(group.nested("bytes = 4096")?, mistakes).as_slice() {
        [] => Ok(TokenStream::new()),
        [entry] => {
            let unit = if entry.key == "bytes" { quote!(Bytes) } else { quote!(ComputeMs) };
            let amount = arg::count(&entry.value("4096")?)?;
            Ok(quote!(.cost(#helve::Cost::#unit(#amount))))
        }
        [_, second, ..] => Err(Error::new_spanned(&second.token, "a cost has only one unit")),
    }
}

fn meta(group: &Entry, json: &TokenStream, mistakes: &mut Mistakes) -> Result<TokenStream> {
    let mut calls = TokenStream::new();
    for entry in entries(group.nested("key = \"value\"")?, mistakes) {
        let key = &entry.key;
        let value = mistakes.keep(entry.tokens("\"value\""));
        calls.extend(value.map(|value| quote!(.meta(#key, #json(#value)))));
    }
    Ok(calls)
}

fn key_hints(group: &Entry, mistakes: &mut Mistakes) -> Result<TokenStream> {
    let mut calls = TokenStream::new();
    for entry in entries(group.nested("key = \"what to do\"")?, mistakes) {
        let key = &entry.key;
        calls.extend(mistakes.keep(entry.text()).map(|hint| quote!(.key_hint(#key, #hint))));
    }
    Ok(calls)
}

/// A `Duration`: the author's own expression, or a literal such as `"30s"`.
pub(super) fn timeout(entry: &Entry) -> Result<TokenStream> {
    let value: Expr = entry.value("\"30s\"")?;
    if literal(&value).is_none() {
        return Ok(value.into_token_stream());
    }
    match string_literal(&value).as_deref().and_then(milliseconds) {
        Some(count) => Ok(quote!(::core::time::Duration::from_millis(#count))),
        None => {
            let message = "a timeout is a whole number above zero and a unit, in quotes \
                           (\"500ms\", \"30s\", \"5m\", \"1h\"), or a `Duration`";
            Err(Error::new_spanned(value, message))
        }
    }
}

fn milliseconds(text: &str) -> Option<u64> {
    let (count, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    let unit = match unit {
        "ms" => 1,
        "s" => 1_000,
        "m" => 60_000,
        "h" => 3_600_000,
        _ => return None,
    };
    count.parse::<u64>().ok()?.checked_mul(unit).filter(|total| *total > 0)
}
