use std::{fmt, sync::Arc};

use serde_json::Value;

use crate::Outcome;

type Parser = Arc<dyn Fn(&str) -> Result<Value, String> + Send + Sync>;
type Formatter = Arc<dyn Fn(&Outcome) -> String + Send + Sync>;

/// How a tool appears on a command line, where its schema does not say.
#[derive(Clone, Default)]
pub struct CliLayout {
    pub(crate) skip: bool,
    pub(crate) positionals: Vec<String>,
    pub(crate) parsers: Vec<(String, Parser)>,
    pub(crate) formatter: Option<Formatter>,
}

impl CliLayout {
    /// Whether the tool has no subcommand. `call` still reaches it.
    pub fn is_skipped(&self) -> bool {
        self.skip
    }

    /// The arguments that are given without a flag, in order.
    pub fn positionals(&self) -> &[String] {
        &self.positionals
    }

    /// What the author's parser for `key` makes of `text`, if there is one.
    pub fn parse(&self, key: &str, text: &str) -> Option<Result<Value, String>> {
        self.parsers.iter().rfind(|(held, _)| held == key).map(|(_, parser)| parser(text))
    }

    /// What the author's formatter makes of an outcome, if there is one.
    pub fn format(&self, outcome: &Outcome) -> Option<String> {
        self.formatter.as_ref().map(|formatter| formatter(outcome))
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &String> {
        self.positionals.iter().chain(self.parsers.iter().map(|(key, _)| key))
    }
}

impl fmt::Debug for CliLayout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CliLayout")
            .field("skip", &self.skip)
            .field("positionals", &self.positionals)
            .finish_non_exhaustive()
    }
}
