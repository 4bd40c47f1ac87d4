//! A schema as a TypeScript type.
//!
//! What a reference leads to gets a name and is written once, so a type grows no faster than its
//! schema. What TypeScript cannot say, such as `not` or `if`, is left to the validator.

use std::{
    collections::{HashMap, HashSet},
    ptr,
};

use serde_json::Value;

use super::view::{Types, View, all_of, count, properties, required, unions, values, walk};

/// A name is repeated wherever it is used.
const NAME_CHARS: usize = 48;

/// A type, and the named types that it uses.
pub(crate) struct Typed {
    pub(crate) text: String,
    /// Each name, with its declaration. A name starts with `$`, so it is no keyword or global.
    pub(crate) aliases: Vec<(String, String)>,
}

/// The type of `root`. Each name in it ends with `suffix`.
pub(crate) fn typed(root: &Value, suffix: &str) -> Typed {
    let view = View::indexed(root);
    let references = walk::references(root).into_iter();
    let targets = references.filter_map(|to| Some((ptr::from_ref(view.resolve(root, to)?), to)));
    let mut writer = Writer {
        targets: targets.collect(),
        view,
        suffix,
        names: HashMap::new(),
        stems: HashMap::new(),
        named: Vec::new(),
    };
    let text = writer.child(root, Types::ALL).text;
    let mut aliases = Vec::new();
    while let Some((name, schema)) = writer.named.get(aliases.len()).cloned() {
        let body = writer.write(schema, Types::ALL).text;
        let declaration = format!("{}type {name} = {body};", about(schema));
        aliases.push((name, declaration));
    }
    Typed { text, aliases }
}

/// A doc comment and a space, or nothing. No text ends the comment or instructs the compiler.
pub(crate) fn comment(text: &str) -> String {
    let text = text.trim().replace("\r\n", "\n").replace(['\r', '\u{2028}', '\u{2029}'], "\n");
    let text = text.replace("*/", "*\\/").replace("@ts-", "\\@ts-");
    if text.is_empty() { text } else { format!("/** {text} */ ") }
}

/// Whether `name` may stand bare, as a key or after a dot. A bare `new(` declares a constructor.
pub(crate) fn is_bare(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '_' | '$'))
        && name != "new"
}

pub(crate) fn key(name: &str) -> String {
    if is_bare(name) { name.to_owned() } else { literal(&name.into()) }
}

/// Any JSON is the type of itself.
fn literal(value: &Value) -> String {
    value.to_string().replace('\u{2028}', "\\u2028").replace('\u{2029}', "\\u2029")
}

/// What a caller needs to know and a type cannot say.
fn about(schema: &Value) -> String {
    let mut text = schema["description"].as_str().unwrap_or_default().trim().to_owned();
    for keyword in ["default", "format", "pattern", "minimum", "maximum"] {
        let is_number = || Types::known(&schema["type"]).intersects(Types::NUMBER);
        if !(schema[keyword].is_null() || keyword == "format" && is_number()) {
            text.push_str(&format!(" @{keyword} {}", schema[keyword]));
        }
    }
    comment(&text)
}

struct Type {
    text: String,
    /// Whether it has a `|` or `&` outside all brackets.
    is_compound: bool,
}

impl Type {
    fn simple(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_compound: false }
    }

    fn is_unknown(&self) -> bool {
        self.text == "unknown"
    }

    fn operand(self) -> String {
        if self.is_compound { format!("({})", self.text) } else { self.text }
    }

    fn any_of(mut choices: Vec<Self>) -> Self {
        if choices.iter().any(Self::is_unknown) {
            return Self::simple("unknown");
        }
        if choices.len() < 2 {
            return choices.pop().unwrap_or_else(|| Self::simple("never"));
        }
        let mut seen = HashSet::new();
        let texts = choices.iter().map(|choice| &*choice.text).filter(|text| seen.insert(*text));
        Self { text: texts.collect::<Vec<_>>().join(" | "), is_compound: true }
    }

    fn all_of(mut parts: Vec<Self>) -> Self {
        if parts.len() < 2 {
            return parts.pop().unwrap_or_else(|| Self::simple("unknown"));
        }
        let texts: Vec<_> = parts.into_iter().map(Self::operand).collect();
        Self { text: texts.join(" & "), is_compound: true }
    }
}

struct Writer<'s> {
    view: View<'s>,
    suffix: &'s str,
    /// The schemas that are referred to, by address, each with a reference to it.
    targets: HashMap<*const Value, &'s str>,
    names: HashMap<*const Value, String>,
    /// How many names each stem has given.
    stems: HashMap<String, usize>,
    named: Vec<(String, &'s Value)>,
}

impl<'s> Writer<'s> {
    fn name(&mut self, schema: &'s Value, reference: &str) -> Type {
        Type::simple(&*self.names.entry(schema).or_insert_with(|| {
            let last = reference.rsplit('/').next().unwrap_or_default();
            let stem = last.chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_');
            let stem: String = stem.take(NAME_CHARS).collect();
            let uses = self.stems.entry(stem.clone()).or_default();
            *uses += 1;
            let number = if *uses > 1 { format!("${uses}") } else { String::new() };
            let stem = if stem.is_empty() { "$Root" } else { &stem };
            let name = format!("${stem}{number}{}", self.suffix);
            self.named.push((name.clone(), schema));
            name
        }))
    }

    fn child(&mut self, schema: &'s Value, outer: Types) -> Type {
        match self.targets.get(&ptr::from_ref(schema)) {
            Some(reference) => self.name(schema, reference),
            None => self.write(schema, outer),
        }
    }

    /// The same, for a schema that has no key to carry its comment.
    fn described(&mut self, schema: &'s Value, outer: Types) -> Type {
        let mut written = self.child(schema, outer);
        if !written.is_unknown() {
            written.text.insert_str(0, &about(schema));
        }
        written
    }

    /// `outer` is what the schemas around this one allow of the same value.
    fn write(&mut self, schema: &'s Value, outer: Types) -> Type {
        if *schema == false {
            return Type::simple("never");
        }
        let target = self.view.target(schema).zip(schema["$ref"].as_str());
        let mut parts = Vec::from_iter(target.map(|(target, to)| self.name(target, to)));
        if self.view.is_only_a_reference(schema) {
            return Type::all_of(parts);
        }
        let mut types = schema.get("type").and_then(Types::declared).unwrap_or(outer);
        if let Some(values) = values(schema) {
            let allowed = values.iter().filter(|value| types.admits(value));
            return Type::any_of(allowed.map(|value| Type::simple(literal(value))).collect());
        }
        let has = |keywords: &[&str]| keywords.iter().any(|word| schema.get(word).is_some());
        let has_keys =
            has(&["properties", "required", "additionalProperties", "patternProperties"]);
        let has_items = has(&["items", "prefixItems"]);
        // Authors often leave out a type that the other keywords imply.
        if types == Types::ALL && (has_keys || has_items) {
            types = if has_keys { Types::OBJECT } else { Types::ARRAY };
        }
        parts.extend(all_of(schema).iter().map(|part| self.child(part, types)));
        for union in unions(schema) {
            parts.push(Type::any_of(union.iter().map(|one| self.described(one, types)).collect()));
        }
        parts.retain(|part| !part.is_unknown());
        if has_keys || has_items || parts.is_empty() && types != Types::ALL {
            let own = types.names().map(|name| match name {
                "object" => self.object(schema),
                "array" => self.array(schema),
                "integer" => Type::simple("number"),
                name => Type::simple(name),
            });
            parts.insert(0, Type::any_of(own.collect()));
        }
        Type::all_of(parts)
    }

    fn object(&mut self, schema: &'s Value) -> Type {
        let mut needed: HashSet<_> = required(schema).collect();
        let mut members = Vec::new();
        for (name, property) in properties(schema) {
            let mark = if needed.remove(name.as_str()) { "" } else { "?" };
            let value = self.child(property, Types::ALL).text;
            members.push(format!("{}{}{mark}: {value}", about(property), key(name)));
        }
        let undeclared = required(schema).filter(|name| needed.remove(name));
        members.extend(undeclared.map(|name| format!("{}: unknown", key(name))));

        let patterns = schema["patternProperties"].as_object().into_iter().flatten();
        let extra = schema.get("additionalProperties");
        let mut others = patterns.map(|(_, other)| other).chain(extra).filter(|s| **s != false);
        if members.is_empty() {
            let others = others.chain(extra.is_none().then_some(&Value::Bool(true)));
            let values = others.map(|other| self.described(other, Types::ALL)).collect();
            members.push(format!("[key: string]: {}", Type::any_of(values).text));
        } else if others.next().is_some() {
            // TypeScript holds the declared keys to this type too.
            members.push("[key: string]: unknown".to_owned());
        }
        Type::simple(format!("{{{}}}", members.join("; ")))
    }

    fn array(&mut self, schema: &'s Value) -> Type {
        let (tuple, rest) = self.view.items(schema);
        let mut list = || format!("{}[]", self.described(rest, Types::ALL).operand());
        if tuple.is_empty() {
            return Type::simple(list());
        }
        let has_rest = count(&schema["maxItems"]).is_none_or(|most| most > tuple.len() as u64);
        let rest = (has_rest && *rest != false).then(|| format!("...{}", list()));
        let least = count(&schema["minItems"]).unwrap_or(0);
        let members = (0..).zip(tuple).map(|(place, member)| {
            let member = self.described(member, Types::ALL);
            if place < least { member.text } else { member.operand() + "?" }
        });
        Type::simple(format!("[{}]", members.chain(rest).collect::<Vec<_>>().join(", ")))
    }
}
