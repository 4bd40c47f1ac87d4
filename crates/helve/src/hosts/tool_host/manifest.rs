//! A tool as Zero-AR pins it.

use helve_core::__private::each_schema;
use helve_core::__private::sort_by_key;
use helve_core::{Cost, Tool, Value, json};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::{Disclosure, Isolation, OperationClass, output};

/// A tool's declaration, with its hash. It serialises as `{manifest, manifest_ref}`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Manifest {
    manifest: Value,
    manifest_ref: String,
}

impl Manifest {
    /// `name` is the tool's on this host, and `program_version` that of its toolset.
    pub(super) fn new(tool: &Tool, name: &str, program_version: Option<&str>) -> Self {
        let version =
            [tool.version(), program_version].into_iter().flatten().find_map(three_numbers);
        let cost = match tool.cost() {
            Some(Cost::Bytes(most)) => json!({"denomination": "bytes", "enforced_max": most}),
            Some(Cost::ComputeMs(most)) => {
                json!({"denomination": "compute_ms", "enforced_max": most})
            }
            _ => Value::Null,
        };
        let timeout_ms = tool.timeout().filter(|timeout| !timeout.is_zero()).map(|timeout| {
            u64::try_from(timeout.as_nanos().div_ceil(1_000_000)).unwrap_or(u64::MAX)
        });
        let class = tool.extension().copied().unwrap_or(OperationClass::from(tool.effect()));
        let mut manifest = json!({
            "kind": "tool",
            "name": name,
            "version": version.as_deref().unwrap_or("0.0.0"),
            "description": tool.description(),
            "input_schema": in_javascript_order(tool.input_schema().clone()),
            "output_schema": in_javascript_order(output::schema(tool)),
            "operation_class": class,
            "isolation": tool.extension::<Isolation>().copied().unwrap_or_default(),
            "cost": cost,
            "timeout_ms": timeout_ms,
        });
        if let Some(disclosure) = tool.extension::<Disclosure>() {
            manifest["disclosure"] = json!(disclosure);
        }
        Self { manifest_ref: manifest_ref(&manifest), manifest }
    }

    /// The tool's name on this host.
    pub fn name(&self) -> &str {
        self.manifest["name"].as_str().unwrap_or_default()
    }

    /// The version, as three numbers.
    pub fn version(&self) -> &str {
        self.manifest["version"].as_str().unwrap_or_default()
    }

    /// The [hash](manifest_ref) of the declaration.
    pub fn manifest_ref(&self) -> &str {
        &self.manifest_ref
    }

    /// The declaration.
    pub fn as_json(&self) -> &Value {
        &self.manifest
    }
}

/// `sha256:` and the hex SHA-256 of a manifest's canonical JSON (RFC 8785).
pub fn manifest_ref(manifest: &Value) -> String {
    let canonical = serde_json_canonicalizer::to_vec(manifest)
        .expect("a JSON value has only text for keys, and only finite numbers");
    let hex: String = Sha256::digest(canonical).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

/// `v1.2-beta` as `1.2.0`. `None` if the version does not start with a number.
fn three_numbers(version: &str) -> Option<String> {
    let version = version.trim_start_matches('v');
    let start = version.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    let mut numbers = start.split('.').map_while(|part| part.parse::<u64>().ok()).fuse();
    let (major, minor, patch) = (numbers.next()?, numbers.next(), numbers.next());
    Some(format!("{major}.{}.{}", minor.unwrap_or(0), patch.unwrap_or(0)))
}

/// Zero-AR's builders list `required` as JavaScript lists keys: array indices first, ascending.
/// That order is hashed, so the same definition must give the same one here.
fn in_javascript_order(mut schema: Value) -> Value {
    let index = |key: &Value| {
        let key = key.as_str()?;
        key.parse::<u32>().ok().filter(|index| index.to_string() == key)
    };
    each_schema(&mut schema, &mut |schema| {
        if let Some(Value::Array(required)) = schema.get_mut("required") {
            sort_by_key(required, |key| index(key).unwrap_or(u32::MAX));
        }
    });
    schema
}
