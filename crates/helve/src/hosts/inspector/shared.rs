//! What every route sees.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use helve_core::__private::Operator;
use helve_core::{Call, Run, Toolset};
use helve_mcp::Server;

use super::journal::Journal;
use super::questions::Questions;

pub(super) struct Shared {
    pub(super) server: Server,
    pub(super) journal: Arc<Journal>,
    pub(super) questions: Arc<Questions>,
    /// The latest error of each source that has had one.
    pub(super) last_errors: Mutex<HashMap<String, String>>,
    /// The words that start a copied shell command.
    pub(super) program: Vec<String>,
    run: Run,
    session: String,
}

impl Shared {
    pub(super) fn new(
        server: Server,
        journal: Arc<Journal>,
        run: Run,
        program: Vec<String>,
        session: String,
    ) -> Self {
        Self {
            server,
            questions: Arc::new(Questions::new(Arc::clone(&journal))),
            journal,
            last_errors: Mutex::default(),
            program,
            run,
            session,
        }
    }

    pub(super) fn toolset(&self) -> Toolset {
        self.server.toolset().current()
    }

    /// Makes `call` the page's.
    pub(super) fn adopt(&self, call: Call) -> Call {
        call.in_run(&self.run).session_id(&self.session).extension(Operator)
    }
}
