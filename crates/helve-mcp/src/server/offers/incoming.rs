//! A request for one of these methods: reading it, routing it, and what all their results share.

use helve_core::text::quote;
use helve_core::{Caller, ToolError, ToolResult, Toolset, code};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::errand::{Wanted, refusal};
use super::{Offers, completion, prompt, resources};
use crate::Server;
use crate::protocol::{Meta, Request, Revision, RpcError, ServerInfo, frame, meta};
use crate::server::methods::handshake;
use crate::server::methods::listing::CURSOR;
use crate::server::outbox::SharedOutbox;
use crate::server::request::RequestContext;
use crate::server::session::{Pending, Session};

pub(super) type Started = Result<Option<Pending>, RpcError>;

type Method = fn(Incoming) -> Started;

const METHODS: [(&str, Method); 8] = [
    ("resources/list", resources::list),
    ("resources/templates/list", resources::list_templates),
    ("resources/read", resources::read),
    ("resources/subscribe", resources::subscribe),
    ("resources/unsubscribe", resources::unsubscribe),
    ("prompts/list", prompt::list),
    ("prompts/get", prompt::get),
    ("completion/complete", completion::complete),
];

pub(super) struct Incoming<'a> {
    pub(super) session: &'a Session,
    pub(super) request: &'a Request<'a>,
    pub(super) bytes: usize,
    pub(super) caller: Option<&'a Caller>,
    pub(super) outbox: &'a SharedOutbox,
    pub(super) offers: &'a Offers,
    pub(super) toolset: Toolset,
    pub(super) method: &'static str,
    pub(super) meta: Meta<'a>,
    pub(super) revision: Revision,
    pub(super) state: Option<String>,
    pub(super) responses: Option<&'a RawValue>,
}

pub(in crate::server) fn handles(method: &str) -> bool {
    METHODS.iter().any(|(name, _)| *name == method)
}

/// A method exists only where its capability is advertised.
pub(in crate::server) fn start(context: RequestContext) -> Started {
    #[derive(Deserialize)]
    struct Retry<'a> {
        #[serde(rename = "requestState")]
        state: Option<String>,
        #[serde(borrow, rename = "inputResponses")]
        responses: Option<&'a RawValue>,
    }
    let RequestContext { session, request, bytes, caller, outbox } = context;
    let meta = Meta::of(request.params)?;
    let negotiated = session.legacy().revision;
    let revision = meta.revision(negotiated)?;
    let (offers, toolset) = (&*session.server.offers, session.server.toolset.current());
    let offered = handshake::capabilities(session, &toolset, caller, revision.is_modern());
    let is_offered = |method: &str| match method {
        "resources/subscribe" | "resources/unsubscribe" => {
            offered.subscribe && !revision.is_modern()
        }
        "prompts/list" | "prompts/get" => offered.prompts,
        "completion/complete" => offered.completions,
        _ => offered.resources,
    };
    let (method, answer) = (METHODS.into_iter())
        .find(|(method, _)| *method == request.method && is_offered(method))
        .ok_or_else(|| RpcError::method_not_found(&request.method))?;
    session.in_flight.check_unused(&request.id)?;
    let Retry { state, responses } = request.params.read("params")?;
    answer(Incoming {
        session,
        request,
        bytes,
        caller,
        outbox,
        offers,
        toolset,
        method,
        meta,
        revision,
        state,
        responses,
    })
}

impl Incoming<'_> {
    /// Answers on the spot.
    pub(super) fn reply(self, result: ToolResult<Value>, uri: Option<&str>) -> Started {
        let result = result.map_err(|error| refusal(&error, uri, self.revision))?;
        let result = stamp(result, self.method, &self.session.server, self.revision);
        self.outbox.respond(frame::success(&self.request.id, &result));
        Ok(None)
    }

    pub(super) fn wanted(&self) -> Wanted {
        Wanted { revision: self.revision, uri: None, mime_type: None }
    }

    /// The page that was asked for, of a listing called `list` whose items differ in `key`.
    pub(super) fn page(&self, list: &'static str, key: &'static str) -> Result<Page, RpcError> {
        #[derive(Deserialize)]
        struct List {
            cursor: Option<String>,
        }
        let List { cursor } = self.request.params.read("params")?;
        let cursor = cursor.filter(|cursor| !cursor.is_empty());
        Ok(Page { list, key, cursor, size: self.session.server.page_size })
    }
}

#[derive(Clone)]
pub(super) struct Page {
    list: &'static str,
    key: &'static str,
    /// Like a cursor for tools, it names the page's first item.
    cursor: Option<String>,
    size: usize,
}

impl Page {
    /// Of items with one key, the first is listed, as it is the one that a request reaches.
    pub(super) fn of(&self, items: impl IntoIterator<Item = Value>) -> ToolResult<Value> {
        let cursor_to =
            |item: &Value| format!("{CURSOR}{}", item[self.key].as_str().unwrap_or_default());
        let mut seen = std::collections::HashSet::new();
        let mut items = items.into_iter().filter(|item| seen.insert(cursor_to(item))).peekable();
        if let Some(cursor) = &self.cursor {
            while items.next_if(|item| cursor_to(item) != *cursor).is_some() {}
            if items.peek().is_none() {
                let cursor = quote(cursor);
                let message =
                    format!("the cursor {cursor} is unknown or stale; list from the start.");
                return Err(ToolError::new(code::INVALID_INPUT, message));
            }
        }
        let mut page = json!({});
        page[self.list] = items.by_ref().take(self.size).collect();
        if let Some(next) = items.next() {
            page["nextCursor"] = cursor_to(&next).into();
        }
        Ok(page)
    }
}

/// Adds what a modern result must carry.
pub(super) fn stamp(mut result: Value, method: &str, server: &Server, revision: Revision) -> Value {
    if revision.is_modern() {
        result["resultType"] = "complete".into();
        if method.ends_with("/list") {
            server.hint_caching(&mut result, true);
        } else if method == "resources/read" {
            // A handler may give something else each time, and to each caller.
            result["ttlMs"] = 0.into();
            result["cacheScope"] = "private".into();
        }
        result["_meta"][meta::SERVER_INFO] = json!(ServerInfo::of(&server.toolset.current()));
    }
    result
}
