//! Reads a URI against a template: the inverse of RFC 6570's expansion, for the expressions where there is one.

use helve_core::text::quote;
use percent_encoding::percent_decode_str;
use regex_automata::meta::Regex;
use serde_json::{Map, Value};

#[derive(Clone, Debug)]
pub(super) struct Pattern {
    /// A group for each of `path`, and then one for the query. Matching takes linear time.
    regex: Regex,
    path: Vec<String>,
    query: Vec<String>,
}

impl Pattern {
    /// The error is a clause about the template.
    pub(super) fn parse(template: &str) -> Result<Self, String> {
        let (mut regex, mut path, mut query) = ("^".to_owned(), Vec::new(), Vec::new());
        let mut rest = template;
        while !rest.is_empty() {
            let (literal, tail) = rest.split_at(rest.find(['{', '}']).unwrap_or(rest.len()));
            regex.push_str(&regex_syntax::escape(literal));
            if tail.is_empty() {
                break;
            }
            let (expression, tail) = (tail.strip_prefix('{').and_then(|tail| tail.split_once('}')))
                .ok_or("its braces do not pair")?;
            if let Some(names) = expression.strip_prefix('?').filter(|_| tail.is_empty()) {
                regex.push_str(r"(?:\?([^#]*))?");
                query.extend(names.split(',').map(str::to_owned));
            } else if let Some(name) = expression.strip_prefix('+') {
                regex.push_str("([^?#]+)");
                path.push(name.to_owned());
            } else {
                regex.push_str("([^/?#]+)");
                path.push(expression.to_owned());
            }
            rest = tail;
        }
        let regex = Regex::new(&(regex + "$")).map_err(|_| "it is too long")?;
        let pattern = Self { regex, path, query };
        for (index, name) in pattern.variables().enumerate() {
            if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
                return Err(format!(
                    "{} is no variable; write {{name}}, {{+name}}, or {{?name,name}} at the end",
                    quote(name)
                ));
            }
            if pattern.variables().take(index).any(|earlier| earlier == name) {
                return Err(format!("it has the variable {} twice", quote(name)));
            }
        }
        Ok(pattern)
    }

    pub(super) fn variables(&self) -> impl Iterator<Item = &str> {
        self.path.iter().chain(&self.query).map(String::as_str)
    }

    /// The variables' values, if some expansion of the template gives `uri` and none in its path climbs.
    pub(super) fn read(&self, uri: &str) -> Option<Value> {
        let decode = |text| percent_decode_str(text).decode_utf8().ok().map(Value::from);
        let mut groups = self.regex.create_captures();
        self.regex.captures(uri, &mut groups);
        groups.get_match()?;
        let mut values = Map::new();
        for (name, group) in self.path.iter().zip(groups.iter().skip(1)) {
            values.insert(name.clone(), decode(&uri[group?]).filter(|value| !climbs(value))?);
        }
        let query = groups.get_group(self.path.len() + 1).map_or("", |group| &uri[group]);
        for pair in query.split('&').filter(|pair| !pair.is_empty()) {
            let (name, value) = pair.split_once('=').unwrap_or((pair, ""));
            let name = self.query.iter().find(|known| *known == name)?;
            if values.insert(name.clone(), decode(value)?).is_some() {
                return None;
            }
        }
        Some(values.into())
    }
}

/// Whether a value, joined to a folder, would lead to the one above it.
fn climbs(value: &Value) -> bool {
    value.as_str().is_some_and(|text| text.split(['/', '\\']).any(|part| part == ".."))
}

/// The mistake, if `uri` does not start with a scheme.
pub(super) fn lacks_scheme(uri: &str) -> Option<&'static str> {
    let has_scheme = uri.split_once(':').is_some_and(|(scheme, _)| {
        scheme.starts_with(|c: char| c.is_ascii_alphabetic())
            && scheme.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    });
    (!has_scheme).then_some("it must start with a scheme, as notes://today does")
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_uri_matches_only_where_an_expansion_could_give_it() {
        for (template, uri, expected) in [
            ("a://{x}", "a://1", json!({"x": "1"})),
            ("a://{x}", "a://1/2", Value::Null),
            ("a://{x}", "a://", Value::Null),
            ("a://{x}", "ba://1", Value::Null),
            ("a://{x}", "a://%FF", Value::Null),
            ("a://{x}.md", "a://v1.2.md", json!({"x": "v1.2"})),
            ("a://{x}", "a://..%2Fkeys", Value::Null),
            ("a://{x}", "a://%2E%2E%5Ckeys", Value::Null),
            ("a:///{+p}", "a:///b/../../keys", Value::Null),
            ("a://{x}", "a://main..next", json!({"x": "main..next"})),
            ("a://{x}.md", "a://1-md", Value::Null),
            ("a:///{+p}/raw", "a:///b/c/raw", json!({"p": "b/c"})),
            ("a://{x}{?s,n}", "a://1", json!({"x": "1"})),
            ("a://{x}{?s,n}", "a://1?n=2&s=a+b", json!({"x": "1", "n": "2", "s": "a+b"})),
            ("a://{x}{?s,n}", "a://1?x=2", Value::Null),
            ("a://{x}{?s,n}", "a://1?n=2&n=3", Value::Null),
        ] {
            let values = Pattern::parse(template).unwrap().read(uri);
            assert_eq!(values.unwrap_or_default(), expected, "{uri} against {template}");
        }
    }

    #[test]
    fn a_template_that_cannot_be_read_back_is_refused() {
        for template in ["a:{x", "a:x}", "a:{}", "a:{x}{x}", "a:{/x}", "a:{x*}", "a:{?x}/y"] {
            assert!(Pattern::parse(template).is_err(), "{template}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(6), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn any_value_that_does_not_climb_survives_expansion(x in ".+", y in ".+", q in ".*") {
            prop_assume!(!climbs(&json!(x)) && !climbs(&json!(y)));
            let [ex, ey, eq] = [&x, &y, &q].map(|text| utf8_percent_encode(text, NON_ALPHANUMERIC));
            let values = Pattern::parse("a://{x}/{+y}{?q}").unwrap().read(&format!("a://{ex}/{ey}?q={eq}"));
            prop_assert_eq!(values, Some(json!({"x": x, "y": y, "q": q})));
        }
    }
}
