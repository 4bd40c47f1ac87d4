use std::time::Duration;

use serde_json::{Map, Value};

use super::{extensions::Extensions, state::Need};
use crate::{CliLayout, Cost, Effect, Keep};

/// All that an author states about a tool, apart from its schemas and handler.
#[derive(Clone)]
pub(crate) struct Spec {
    pub(crate) name: String,
    pub(crate) title: Option<String>,
    pub(crate) icons: Vec<Value>,
    pub(crate) description: String,
    pub(crate) namespace: Option<String>,
    pub(crate) version: Option<String>,
    pub(crate) effect: Effect,
    pub(crate) idempotent: Option<bool>,
    pub(crate) open_world: bool,
    pub(crate) confirm: bool,
    pub(crate) deferred: bool,
    pub(crate) background: bool,
    pub(crate) background_after: Option<Duration>,
    pub(crate) starts_jobs: bool,
    pub(crate) job_input: bool,
    /// It is the tool `job`, which costs nothing and asks for its own approval.
    pub(crate) follows_jobs: bool,
    pub(crate) snippet: Option<String>,
    pub(crate) guidelines: Vec<String>,
    /// The other tools that its texts name.
    pub(crate) mentions: Vec<String>,
    /// Undeclared keys that are dropped from a call.
    pub(crate) ignored_keys: Vec<String>,
    /// Undeclared keys, each with what its refusal says.
    pub(crate) key_hints: Vec<(String, String)>,
    pub(crate) secrets: Vec<String>,
    pub(crate) timeout: Option<Duration>,
    /// That timeout is for the answer, and not for a job.
    pub(crate) is_request_timeout: bool,
    pub(crate) cost: Option<Cost>,
    pub(crate) result_limit: Option<usize>,
    pub(crate) keep: Keep,
    pub(crate) expected_bytes: usize,
    pub(crate) cli: CliLayout,
    pub(crate) meta: Map<String, Value>,
    pub(crate) accepts: Vec<Value>,
    pub(crate) rejects: Vec<Value>,
    pub(crate) needs: Vec<Need>,
    pub(crate) extensions: Extensions,
    /// Mistakes that were seen while the definition was being made.
    pub(crate) mistakes: Vec<String>,
}

impl Spec {
    pub(crate) fn new(name: String, effect: Effect) -> Self {
        Self {
            name,
            title: None,
            icons: Vec::new(),
            description: String::new(),
            namespace: None,
            version: None,
            effect,
            idempotent: None,
            open_world: false,
            confirm: false,
            deferred: false,
            background: false,
            background_after: None,
            starts_jobs: false,
            job_input: false,
            follows_jobs: false,
            snippet: None,
            guidelines: Vec::new(),
            mentions: Vec::new(),
            ignored_keys: Vec::new(),
            key_hints: Vec::new(),
            secrets: Vec::new(),
            timeout: None,
            is_request_timeout: false,
            cost: None,
            result_limit: None,
            expected_bytes: 0,
            keep: Keep::Head,
            cli: CliLayout::default(),
            meta: Map::new(),
            accepts: Vec::new(),
            rejects: Vec::new(),
            needs: Vec::new(),
            extensions: Extensions::default(),
            mistakes: Vec::new(),
        }
    }
}
