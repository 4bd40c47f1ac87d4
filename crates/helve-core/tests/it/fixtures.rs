use helve_core::{Call, Effect, Outcome, Schema, Tool, ToolBuilder, Toolset, Value};

pub(crate) fn define(name: &str, effect: Effect) -> ToolBuilder {
    Tool::builder(name, effect).description("A tool under test.")
}

pub(crate) fn only(tool: Tool) -> Toolset {
    Toolset::builder("test").tool(tool).build().unwrap()
}

/// A toolset whose tool `t` answers with the arguments that reached it.
pub(crate) fn mirror(schema: impl Into<Schema>) -> Toolset {
    only(define("t", Effect::Read).input(schema).handler(|args: Value, _| async { args }))
}

pub(crate) fn call(name: &str) -> Call {
    Call::new(name, Value::Null)
}

pub(crate) fn code(outcome: &Outcome) -> &str {
    outcome.error().map_or("ok", |error| error.code())
}

/// The lines of an error after its first, or the arguments as the handler would get them.
pub(crate) fn verdict(toolset: &Toolset, arguments: Value) -> String {
    match toolset.check(Call::new("t", arguments)) {
        Ok(arguments) => arguments.to_string(),
        Err(error) => error.message().split_once('\n').unwrap().1.to_owned(),
    }
}

/// A property test that runs the same cases every time.
pub(crate) fn seeded(cases: u32) -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(0x4e17e);
    proptest::test_runner::Config {
        cases,
        rng_seed,
        failure_persistence: None,
        ..Default::default()
    }
}
