use std::{sync::Arc, time::Duration};

use helve_core::{Effect, Include, Tool, ToolResult, ToolsetBuilder, Value, schema};

use crate::{limits::ScriptLimits, run::Runner};

const DESCRIPTION: &str = "Run JavaScript that calls tools, to chain calls or to filter large \
    results. You see only what it logs with console.log, then what it returns. \
    `await tools.NAME(args)` gives {text, data, content}, or throws an Error with a `code`. \
    Promise.all runs calls at once. Await every call. In data, integers beyond 2^53 are \
    strings: pass them on as they are, or as BigInts. There are no files, network, modules or \
    timers, and nothing is kept between scripts.";

/// Gives a toolset the tool `run_code`: pass it to [`ToolsetBuilder::include`].
///
/// The tool is derived from the toolset that is served, after every merge and policy. A script can
/// call just what its caller could call directly.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Scripts {
    limits: ScriptLimits,
}

impl Scripts {
    /// With the default limits.
    pub fn new() -> Self {
        Self::default()
    }

    /// With the limits that their environment variables set, as `--code` has them.
    ///
    /// # Errors
    /// When a variable is not a whole number above 0.
    pub fn from_env() -> ToolResult<Self> {
        Ok(Self { limits: ScriptLimits::from_env()? })
    }

    /// Changes limits: `.limits(|limits| limits.calls = 50)`.
    pub fn limits(mut self, change: impl FnOnce(&mut ScriptLimits)) -> Self {
        change(&mut self.limits);
        self
    }

    /// What a toolset derives `run_code` from. All that derive from one share its limits.
    #[doc(hidden)]
    pub fn __template(self) -> Tool {
        let runner = Arc::new(Runner::new(self.limits.clamped()));
        let code = schema::string().description("The body of an async function.");
        Tool::builder("run_code", Effect::Exec)
            .description(DESCRIPTION)
            .input(schema::object([("code", code)]))
            .positional("code")
            // So a question never has it run again from its start.
            .idempotent(false)
            // Its own code has a limit, and each of its calls has a deadline.
            .timeout(Duration::ZERO)
            .background(true)
            .handler(move |arguments: Value, context| {
                let runner = runner.clone();
                async move { runner.run(arguments["code"].as_str().unwrap_or_default(), &context).await }
            })
    }
}

#[diagnostic::do_not_recommend]
impl Include for Scripts {
    fn add_to(self, builder: ToolsetBuilder) -> ToolsetBuilder {
        builder.__scripts(self.__template())
    }
}
