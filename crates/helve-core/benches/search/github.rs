//! The 117 definitions of GitHub's MCP server. They are not in the repository: this reads
//! `../shared/data/github-tools.json` beside the checkout.

use std::{io::Write, path::Path};

use helve_core::{Effect, Tool, Value, schema};

/// `None`, after saying so, where the file is absent.
pub(crate) fn tools() -> Option<Vec<Tool>> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/github-tools.json");
    let Ok(text) = std::fs::read_to_string(&path) else {
        // Not `eprintln!`, which the harness hides for a test that passes.
        let _ = writeln!(std::io::stderr(), "skipped: {} is absent", path.display());
        return None;
    };
    let definitions: Vec<Value> = serde_json::from_str(&text).unwrap();
    assert_eq!(definitions.len(), 117);
    Some(definitions.iter().map(tool).collect())
}

/// Without its icons, which would flatter the saving.
fn tool(definition: &Value) -> Tool {
    Tool::builder(definition["name"].as_str().unwrap(), Effect::Exec)
        .title(definition["annotations"]["title"].as_str().unwrap())
        .description(definition["description"].as_str().unwrap())
        .input(schema::imported(definition["inputSchema"].clone()))
        .handler(|arguments: Value, _| async { arguments })
}
