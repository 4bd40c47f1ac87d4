//! A tool as MCP lists it.

use helve_core::Tool;
use serde_json::Value;

use super::Revision;

pub(crate) fn definition(tool: &Tool, revision: Revision) -> Value {
    let mut definition = tool.definition();
    // A client refuses a whole listing for one schema that its revision does not allow.
    if tool.output_schema().is_some_and(|schema| !revision.carries_output(schema))
        && let Some(members) = definition.as_object_mut()
    {
        members.shift_remove("outputSchema");
    }
    definition
}
