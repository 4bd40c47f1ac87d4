//! One field of a form: how it is shown, and what a typed line stands for.
//!
//! The form may come from a remote server. Whether a value fits is for the pipeline to say.

use helve_core::__private::view::{View, properties, required};
use helve_core::text::sanitize_line;
use helve_core::{Call, Effect, Tool, Toolset, Value, code, json, schema};

use crate::cli::mapping::Shape;

pub(super) struct Field<'a> {
    form: &'a Value,
    key: &'a str,
    schema: &'a Value,
    shape: Shape,
    /// Each value with its title. For a list, those of its items.
    choices: Vec<(&'a Value, Option<&'a str>)>,
}

impl<'a> Field<'a> {
    pub(super) fn all(form: &'a Value) -> Vec<Self> {
        properties(form)
            .map(|(key, schema)| {
                let shape = Shape::of(&View::of(form).parts([schema]));
                let chosen = if shape.is_only_array() { &schema["items"] } else { schema };
                Self { form, key, schema, shape, choices: choices(form, chosen) }
            })
            .collect()
    }

    pub(super) fn key(&self) -> &str {
        self.key
    }

    /// The lines above the prompt: the description, and the choices.
    pub(super) fn introduction(&self) -> Vec<String> {
        let description = self.schema["description"].as_str().map(sanitize_line);
        let choices = self.choices.iter().zip(1..).map(|((value, title), place)| {
            let mark = if self.is_numbered() { format!("{place})") } else { "-".to_owned() };
            let title = title.map(|title| format!(": {}", sanitize_line(title)));
            format!("  {mark} {}{}", show(value), title.unwrap_or_default())
        });
        description.into_iter().chain(choices).collect()
    }

    pub(super) fn prompt(&self) -> String {
        let name = sanitize_line(self.schema["title"].as_str().unwrap_or(self.key));
        let kind = match () {
            () if self.shape.is_boolean() => " (y/n)",
            () if self.shape.is_only_array() => " (any, with commas)",
            () => "",
        };
        let blank = match self.default() {
            Some(default) => format!(" [{}]", show(default)),
            None if self.is_required() => String::new(),
            None => " [optional]".to_owned(),
        };
        format!("{name}{kind}{blank}: ")
    }

    /// The value that `typed` stands for, `None` to leave the field out, or what is wrong with it.
    pub(super) fn read(&self, typed: &str) -> Result<Option<Value>, String> {
        let value = match (typed.trim(), self.default()) {
            ("", Some(default)) => default.clone(),
            ("", None) if !self.is_required() => return Ok(None),
            ("", None) if !self.shape.is_only_array() => return Err("it needs an answer.".into()),
            (word, _) if self.shape.is_boolean() => yes_or_no(word)?.into(),
            (list, _) if self.shape.is_only_array() && !list.starts_with('[') => {
                let items = Shape::of(&View::of(self.form).parts([&self.schema["items"]]));
                let words = list.split(',').map(str::trim).filter(|word| !word.is_empty());
                words.map(|word| self.choose(word).unwrap_or_else(|| items.read(word))).collect()
            }
            (word, _) => self.choose(word).unwrap_or_else(|| self.shape.read(typed)),
        };
        self.check(value).map(Some)
    }

    /// A choice by its value, its place in the list, or its value or title in any case.
    fn choose(&self, word: &str) -> Option<Value> {
        let by_value = self.choices.iter().find(|(value, _)| show(value) == word);
        let by_place = || {
            let place = word.parse::<usize>().ok().filter(|_| self.is_numbered())?;
            self.choices.get(place.checked_sub(1)?)
        };
        let loosely = || {
            let is_word = |name: &str| name.to_lowercase() == word.to_lowercase();
            let mut alike = (self.choices.iter())
                .filter(|(value, title)| is_word(&show(value)) || title.is_some_and(is_word));
            alike.next().filter(|_| alike.next().is_none())
        };
        by_value.or_else(by_place).or_else(loosely).map(|&(value, _)| value.clone())
    }

    /// Holds the value to its schema as if it were a tool's argument.
    fn check(&self, value: Value) -> Result<Value, String> {
        let mut input = json!({"type": "object", "properties": {self.key: self.schema}});
        for keyword in ["$defs", "definitions"] {
            if let Some(definitions) = self.form.get(keyword) {
                input[keyword] = definitions.clone();
            }
        }
        let tool = Tool::builder("form", Effect::Read)
            .description("One field of a form.")
            .input(schema::imported(input))
            .blocking(|_: Value, _| ());
        let toolset = Toolset::default().to_builder().tool(tool).build();
        match toolset.map(|toolset| toolset.check(Call::new("form", json!({self.key: value})))) {
            Ok(Ok(mut repaired)) => Ok(repaired[self.key].take()),
            Ok(Err(error)) if error.code() == code::INVALID_INPUT => {
                let problems = error.details().get("problems").and_then(Value::as_array);
                let messages = problems.into_iter().flatten().filter_map(|p| p["message"].as_str());
                Err(sanitize_line(&messages.collect::<Vec<_>>().join(" ")))
            }
            // No answer mends a schema that will not compile. Whoever asked judges this one.
            _ => Ok(value),
        }
    }

    fn default(&self) -> Option<&Value> {
        self.schema.get("default").filter(|default| !default.is_null())
    }

    fn is_required(&self) -> bool {
        required(self.form).any(|key| key == self.key)
    }

    /// Choices that are numbers get no numbers of their own, or `1` would have two meanings.
    fn is_numbered(&self) -> bool {
        self.choices.iter().all(|(value, _)| show(value).parse::<usize>().is_err())
    }
}

pub(super) fn yes_or_no(word: &str) -> Result<bool, String> {
    match word.to_lowercase().as_str() {
        "y" | "yes" | "true" => Ok(true),
        "n" | "no" | "false" => Ok(false),
        _ => Err("answer y or n.".to_owned()),
    }
}

/// MCP writes titled choices as a union of constants, and formerly as `enumNames`.
fn choices<'a>(form: &'a Value, schema: &'a Value) -> Vec<(&'a Value, Option<&'a str>)> {
    let mut found = Vec::new();
    for schema in View::of(form).parts([schema]).iter().map(|part| part.schema) {
        let listed = schema["enum"].as_array().into_iter().flatten().enumerate();
        found.extend(listed.map(|(index, value)| (value, schema["enumNames"][index].as_str())));
        found.extend(schema.get("const").map(|value| (value, schema["title"].as_str())));
    }
    found.retain(|(value, _)| !value.is_null());
    found
}

fn show(value: &Value) -> String {
    match value {
        Value::String(text) => sanitize_line(text),
        Value::Bool(yes) => if *yes { "yes" } else { "no" }.to_owned(),
        Value::Array(items) => items.iter().map(show).collect::<Vec<_>>().join(", "),
        other => sanitize_line(&other.to_string()),
    }
}
