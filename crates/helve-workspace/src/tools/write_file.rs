//! `write_file`: a whole file, new or over an old one.

use std::sync::Arc;

use helve_core::{Context, Effect, Outcome, Tool, ToolResult, json};
use helve_macros::data;

use super::rewrite::{Report, Rewrite};
use crate::{
    config::Config,
    error,
    fs::Slot,
    text::{self, Document, Encoding},
};

#[data(crate = helve_core)]
struct Args {
    path: String,
    content: String,
    /// Fail unless the file has this hash, from read_file.
    expected_hash: Option<String>,
}

pub(super) fn tool(config: Arc<Config>) -> Tool {
    Tool::builder("write_file", Effect::Destructive)
        .title("Write a file")
        .description(
            "Create a file and its parent directories, or replace all of a file, with content \
             exactly as given. An existing BOM is kept. To change part of a file, use edit_file.",
        )
        .idempotent(true)
        .positional("path")
        .blocking(move |args: Args, ctx: Context| write_file(&config, &args, &ctx))
}

fn write_file(config: &Config, args: &Args, ctx: &Context) -> ToolResult<Outcome> {
    let rewrite = Rewrite::begin(config, ctx, &args.path, args.expected_hash.as_deref())?;
    let created = !rewrite.slot().exists();
    let encoding = if created { Encoding::Utf8 } else { declared(rewrite.slot(), &args.path)? };
    let mut bytes = encoding.bom().to_vec();
    let own_bom = args.content.strip_prefix('\u{feff}').filter(|_| !bytes.is_empty());
    encoding.encode(own_bom.unwrap_or(&args.content), &mut bytes);

    let mut notes = Vec::new();
    if !args.content.is_ascii() && rewrite.document().as_ref().is_ok_and(Document::is_legacy) {
        notes.push("the file was in a legacy encoding, and is now UTF-8".to_owned());
    }
    let how = if created { "created" } else { "overwritten" };
    let headline = format!("Wrote {} bytes to {} ({how}).", bytes.len(), rewrite.shown());
    let data = json!({"created": created, "encoding": encoding.name()});
    rewrite.finish(bytes, false, Report { headline, notes, data })
}

/// What the BOM of the old file says, whatever its size.
fn declared(slot: &Slot, path: &str) -> ToolResult<Encoding> {
    let (file, metadata) = slot.resolved().open_file()?;
    let found = text::detect_file(&file, metadata.len()).map_err(|e| error::io(path, &e))?;
    Ok(found.unwrap_or(Encoding::Utf8))
}
