//! A toolset's example calls, run as a test.

use std::fmt;

use serde::Serialize;
use serde_json::Value;

use crate::{Call, Effect, Ran, Tool, Toolset, ToolsetBuilder, code, text};

/// Runs every example call of a toolset, handlers of every effect included, as one line of a test:
///
/// ```
/// # use helve_core::{Effect, Tool, Toolset, assert_examples, json};
/// # let wave = Tool::builder("wave", Effect::Read).description("Wave.").accepts(json!({}));
/// # let builder = Toolset::builder("hands").tool(wave.handler(|(): (), _| async {}));
/// assert_examples(builder);
/// ```
///
/// Approvals are given, since running the examples is what the test is for. In an async test, use
/// [`Toolset::test`].
///
/// # Panics
/// With the report, if an example fails or there is none; or if the toolset does not build.
#[track_caller]
pub fn assert_examples(builder: ToolsetBuilder) {
    let toolset = builder.build().unwrap_or_else(|error| panic!("{error}"));
    let toolset = crate::Policy::new().assume_yes(true).apply(&toolset);
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.unwrap_or_else(|error| panic!("a runtime could not be started: {error}"));
    let run = crate::Run::new();
    let report = runtime.block_on(toolset.test(Effect::Exec, |call| call.in_run(&run)));
    runtime.block_on(run.close());
    runtime.shutdown_background();
    assert!(report.is_success() && report.passed() > 0, "{report}");
}

/// How a toolset's example calls fared. `Display` gives a line for each, then the counts.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct TestReport {
    passed: usize,
    failed: usize,
    skipped: usize,
    examples: Vec<Trial>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
struct Trial {
    tool: String,
    /// `accepts`, `rejects`, or `compiles` for the definition itself.
    claim: &'static str,
    arguments: Option<Value>,
    status: Status,
    reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Status {
    Passed,
    Failed,
    Skipped,
}

type Finding = (Status, Option<String>);

impl Toolset {
    /// Runs each tool's example calls in order. No handler with an effect above `up_to` runs: its
    /// examples are only checked against its schema. `prepare` may add a run or an asker to a call.
    ///
    /// An accepted example passes if its call succeeds. A rejected one passes if validation refuses
    /// it, or the handler answers with an error of its own.
    pub async fn test(&self, up_to: Effect, prepare: impl Fn(Call) -> Call) -> TestReport {
        let mut report = TestReport::default();
        for tool in self.tools() {
            if let mistakes @ [_, ..] = &tool.verify()[..] {
                report.add(tool, "compiles", None, (Status::Failed, Some(mistakes.join("; "))));
                continue;
            }
            let may_run = tool.effect() <= up_to;
            for (claim, examples) in
                [("accepts", tool.accepted_examples()), ("rejects", tool.rejected_examples())]
            {
                for arguments in examples {
                    let call = || prepare(Call::new(tool.name(), arguments.clone())).jobs(false);
                    let finding = self.try_example(call, claim == "accepts", may_run).await;
                    report.add(tool, claim, Some(arguments), finding);
                }
            }
        }
        report
    }

    async fn try_example(
        &self,
        call: impl Fn() -> Call,
        should_accept: bool,
        may_run: bool,
    ) -> Finding {
        let because = |status, reason: &str| (status, Some(reason.to_owned()));
        match (self.check(call()), should_accept, may_run) {
            (Err(error), false, _) if error.code() == code::INVALID_INPUT => {
                return (Status::Passed, None);
            }
            (Err(error), ..) => return because(Status::Failed, &error.to_string()),
            (Ok(_), true, false) => {
                return because(Status::Passed, "valid; the handler was not run");
            }
            (Ok(_), false, false) => {
                return because(Status::Skipped, "valid, so only the handler could reject it");
            }
            (Ok(_), _, true) => {}
        }
        let outcome = self.call(call()).await;
        // A crash, a timeout or a refusal at admission says nothing about the arguments.
        let is_rejection = |error: &crate::ToolError| {
            error.code() == code::INVALID_INPUT
                || (error.ran() == Ran::Yes
                    && ![
                        code::INTERNAL,
                        code::INVALID_OUTPUT,
                        code::OUTPUT_LIMIT,
                        code::BUDGET_EXCEEDED,
                    ]
                    .contains(&error.code()))
        };
        match (outcome.error(), should_accept) {
            (None, true) => (Status::Passed, None),
            (None, false) => because(Status::Failed, "the call succeeded"),
            (Some(error), false) if is_rejection(error) => (Status::Passed, None),
            (Some(_), _) => because(Status::Failed, outcome.text()),
        }
    }
}

impl TestReport {
    /// Whether no example failed.
    pub fn is_success(&self) -> bool {
        self.failed == 0
    }

    /// How many examples passed.
    pub fn passed(&self) -> usize {
        self.passed
    }

    /// How many failed.
    pub fn failed(&self) -> usize {
        self.failed
    }

    /// How many could not be judged without a handler that was not allowed to run.
    pub fn skipped(&self) -> usize {
        self.skipped
    }

    fn add(
        &mut self,
        tool: &Tool,
        claim: &'static str,
        arguments: Option<&Value>,
        (status, reason): Finding,
    ) {
        *match status {
            Status::Passed => &mut self.passed,
            Status::Failed => &mut self.failed,
            Status::Skipped => &mut self.skipped,
        } += 1;
        self.examples.push(Trial {
            tool: tool.name().to_owned(),
            claim,
            arguments: arguments.cloned(),
            status,
            reason,
        });
    }
}

impl fmt::Display for TestReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for Trial { tool, claim, arguments, status, reason } in &self.examples {
            let label = match status {
                Status::Passed => "ok",
                Status::Failed => "FAILED",
                Status::Skipped => "skipped",
            };
            write!(f, "{label:7} {tool} {claim}")?;
            if let Some(arguments) = arguments {
                write!(f, " {}", text::shorten(&arguments.to_string(), 200))?;
            }
            reason
                .iter()
                .flat_map(|reason| reason.lines())
                .try_for_each(|line| write!(f, "\n        {line}"))?;
            writeln!(f)?;
        }
        write!(f, "{} passed, {} failed, {} skipped", self.passed, self.failed, self.skipped)
    }
}
