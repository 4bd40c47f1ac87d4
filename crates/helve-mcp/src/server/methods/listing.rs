//! `tools/list`.

use helve_core::text::quote;
use helve_core::{Caller, Tool, Toolset};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::protocol::{JobMark, Params, Quirks, Revision, RpcError, ServerInfo, meta, tool};
use crate::server::Server;

/// A cursor is this, its format's version, and then the name of the page's first tool. So it needs no state, and a
/// tool that is added or removed between two pages makes no other repeat or go missing.
pub(crate) const CURSOR: &str = "1:";

pub(crate) fn page(
    server: &Server,
    caller: Option<&Caller>,
    params: Params,
    revision: Revision,
    quirks: Quirks,
) -> Result<Value, RpcError> {
    let toolset = &server.toolset.current();
    let mut tools = toolset.listing(caller).peekable();
    if let Some(cursor) = cursor(params)? {
        while tools.next_if(|tool| Some(tool.name()) != cursor.strip_prefix(CURSOR)).is_some() {}
        if tools.peek().is_none() {
            let cursor = quote(&cursor);
            return Err(RpcError::invalid_params(format_args!(
                "the cursor {cursor} is unknown or stale; list from the start"
            )));
        }
    }
    let follower = job_follower(toolset, caller).filter(|_| revision.is_modern());
    let define = |it: &Tool| {
        let mut definition = tool::definition(it, revision, quirks);
        if let Some(follower) = follower.filter(|_| it.may_start_job()) {
            let (tool, input) = (follower.name().to_owned(), it.takes_job_input());
            let mark = JobMark { tool, task: it.is_background() || !input, input };
            definition["_meta"][meta::JOBS] = json!(mark);
        }
        definition
    };
    let mut page = json!({});
    page["tools"] = tools.by_ref().take(server.page_size).map(define).collect();
    if let Some(next) = tools.next() {
        page["nextCursor"] = format!("{CURSOR}{}", next.name()).into();
    }
    if revision.is_modern() {
        page["resultType"] = "complete".into();
        server.hint_caching(&mut page, toolset.varies_by_caller());
        page["_meta"] = json!({ meta::SERVER_INFO: ServerInfo::of(toolset) });
    }
    Ok(page)
}

/// The `job` tool, if a gateway can do without listing it. It cannot if a deferred tool, which bears no mark, may
/// answer with an id.
fn job_follower<'a>(toolset: &'a Toolset, caller: Option<&'a Caller>) -> Option<&'a Tool> {
    let gives_ids = |tool: &&Tool| tool.takes_job_input();
    toolset.job_tool(caller).filter(|_| {
        toolset.listing(caller).filter(gives_ids).count()
            == toolset.allowed(caller).filter(gives_ids).count()
    })
}

/// The cursor in a request for any listing.
pub(super) fn cursor(params: Params) -> Result<Option<String>, RpcError> {
    #[derive(Deserialize)]
    struct List {
        cursor: Option<String>,
    }
    // We never issue an empty cursor, but some clients start with one.
    Ok(params.read::<List>("params")?.cursor.filter(|cursor| !cursor.is_empty()))
}
