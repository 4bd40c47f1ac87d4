use serde_json::{Map, Value, json};

use crate::schema::view::bottom_up;

/// An output schema that also allows the data of a hand-over, as clients check data against it.
pub(super) fn or_job(own: &Value) -> Value {
    let mut own = own.clone();
    bottom_up(&mut own, &mut |schema| {
        if let Some(Value::String(to)) = schema.get_mut("$ref")
            && (to == "#" || to.starts_with("#/"))
            && !to.starts_with("#/$defs/")
            && !to.starts_with("#/definitions/")
        {
            to.insert_str(1, "/anyOf/0");
        }
    });
    let mut root = Map::new();
    if own["type"] == "object" {
        root.insert("type".into(), "object".into());
    }
    for key in ["$schema", "$id", "$defs", "definitions"] {
        let moved = own.as_object_mut().and_then(|own| own.shift_remove_entry(key));
        root.extend(moved);
    }
    let job = json!({
        "type": "object",
        "description": "The call is still running. Wait for this job with the job tool.",
        "properties": {"job": {"type": "string"}},
        "required": ["job"],
        "additionalProperties": false,
    });
    root.insert("anyOf".into(), json!([own, job]));
    root.into()
}
