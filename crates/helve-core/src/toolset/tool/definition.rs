use serde_json::{Map, Value, json};

use crate::{Effect, Tool, definition::meta_key};

impl Tool {
    /// The tool as MCP lists it. What MCP has no field for is in `_meta`: `helve/effect` always,
    /// and `helve/namespace`, `helve/version`, `helve/snippet`, `helve/guidelines` and
    /// `helve/confirm` where they are set.
    pub fn definition(&self) -> Value {
        let annotations = fields([
            ("title", self.title().map(Value::from)),
            ("readOnlyHint", Some((self.effect() == Effect::Read).into())),
            ("destructiveHint", Some((self.effect() >= Effect::Destructive).into())),
            ("idempotentHint", Some(self.is_idempotent().into())),
            ("openWorldHint", Some(self.is_open_world().into())),
        ]);
        let icons = &self.spec().icons;
        let mut meta = self.spec().meta.clone();
        meta.extend(fields([
            (meta_key::EFFECT, Some(json!(self.effect()))),
            (meta_key::NAMESPACE, self.namespace().map(Value::from)),
            (meta_key::VERSION, self.version().map(Value::from)),
            (meta_key::SNIPPET, self.snippet().map(Value::from)),
            (
                meta_key::GUIDELINES,
                (!self.guidelines().is_empty()).then(|| self.guidelines().into()),
            ),
            (meta_key::CONFIRM, self.needs_approval().then_some(true.into())),
        ]));
        Value::Object(fields([
            ("name", Some(self.name().into())),
            ("title", self.title().map(Value::from)),
            ("description", Some(self.description().into())),
            ("inputSchema", Some(self.input_schema().clone())),
            ("outputSchema", self.output_schema().cloned()),
            ("icons", (!icons.is_empty()).then(|| icons.clone().into())),
            ("annotations", Some(annotations.into())),
            ("_meta", Some(meta.into())),
        ]))
    }
}

fn fields<const N: usize>(pairs: [(&str, Option<Value>); N]) -> Map<String, Value> {
    pairs.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?))).collect()
}
