//! Repair and validation. The input is `[schema, arguments]`.

use helve::{Call, Toolset, Value, json};

use super::tools::{as_given, assert_refusal, compiles, only, pair};

/// A key that the target adds. Its value needs repair, so that repair walks all the others.
const NEIGHBOUR: &str = "neighbour";

pub fn check(data: &[u8]) {
    let Some((mut schema, mut arguments)) = pair(data) else { return };
    if !(schema["properties"].is_object() && arguments.is_object()) {
        return;
    }
    schema["properties"][NEIGHBOUR] = json!({"type": "integer"});
    let Some(toolset) = only(&schema).filter(compiles) else { return };

    arguments[NEIGHBOUR] = json!(1);
    let unrepaired = as_given(&toolset, &arguments);
    let mut to_mend = arguments.clone();
    to_mend[NEIGHBOUR] = json!("1");
    let repaired = repair(&toolset, to_mend);
    match unrepaired {
        Err(error) => assert_refusal(&error, &["invalid_input"]),
        Ok(valid) => {
            assert!(same(&valid, &arguments), "without repair, {arguments} became {valid}");
            if let Some(repaired) = repaired.filter(|repaired| repaired[NEIGHBOUR] == 1) {
                assert!(same(&repaired, &valid), "repair made the valid {valid} into {repaired}");
            }
        }
    }
}

/// What repair gives is valid as it stands, and a second repair leaves it alone.
fn repair(toolset: &Toolset, arguments: Value) -> Option<Value> {
    let check = |arguments| toolset.check(Call::new("t", arguments));
    let once = check(arguments).inspect_err(|e| assert_refusal(e, &["invalid_input"])).ok()?;
    assert_eq!(as_given(toolset, &once).unwrap(), once);
    assert_eq!(check(once.clone()).unwrap(), once);
    Some(once)
}

/// Equality as JSON Schema has it, where `1.0` is `1`.
fn same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) if a.is_f64() != b.is_f64() => {
            a.as_f64() == b.as_f64()
        }
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.keys().eq(b.keys()) && a.values().zip(b.values()).all(|(a, b)| same(a, b))
        }
        _ => a == b,
    }
}
