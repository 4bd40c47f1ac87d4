//! The size of arguments. A parsed value takes many times the memory of its text, so text is
//! measured before it is parsed.

use serde_json::Value;

use crate::{
    Limits,
    text::{count, exact},
};

/// A limit that arguments are over.
#[derive(Clone, Copy)]
pub(super) enum Excess {
    Depth,
    Values,
}

impl Excess {
    pub(super) fn message(self, limits: &Limits) -> String {
        match self {
            Self::Depth => {
                let levels = count(limits.depth as u64, "level");
                format!("must nest at most {levels} deep, the limit on nesting.")
            }
            Self::Values => {
                format!("must hold at most {} values, the limit on values.", limits.values)
            }
        }
    }
}

/// Measures JSON text. It may be invalid, so what passes is measured again once parsed.
pub(super) fn text(json: &str, limits: &Limits) -> Result<(), Excess> {
    if json.len() <= limits.depth.min(limits.values) {
        return Ok(());
    }
    match scan(json) {
        (depth, _) if depth > limits.depth => Err(Excess::Depth),
        (_, values) if values > limits.values => Err(Excess::Values),
        _ => Ok(()),
    }
}

/// How many values JSON text would be parsed into.
pub fn count_values(json: &str) -> usize {
    scan(json).1
}

/// The depth of JSON text, and the number of its values: the outermost, the first of each array or
/// object that has one, and one after each comma.
fn scan(json: &str) -> (usize, usize) {
    let (mut depth, mut deepest, mut values) = (0_usize, 0, 1);
    let (mut bytes, mut in_string, mut last) = (json.bytes(), false, b' ');
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => drop(bytes.next()),
            _ if in_string || byte.is_ascii_whitespace() => continue,
            b'[' | b'{' => {
                (depth, deepest, values) = (depth + 1, deepest.max(depth + 1), values + 1)
            }
            b']' | b'}' => {
                depth = depth.saturating_sub(1);
                values -= usize::from(matches!(last, b'[' | b'{'));
            }
            b',' => values += 1,
            _ => {}
        }
        last = byte;
    }
    (deepest, values)
}

/// What one pass over a value finds.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) values: usize,
    /// Whether it holds a number like `30.0`.
    pub(super) has_whole_float: bool,
    /// Whether it holds a number that was, or may have been, too large to read exactly.
    pub(super) has_large_number: bool,
}

pub(super) fn value(value: &Value, limits: &Limits) -> Result<Survey, Excess> {
    let mut survey = Survey::default();
    survey.visit(value, limits.depth)?;
    if survey.values > limits.values { Err(Excess::Values) } else { Ok(survey) }
}

impl Survey {
    fn visit(&mut self, value: &Value, room: usize) -> Result<(), Excess> {
        self.values += 1;
        match value {
            Value::Number(number) => {
                self.has_whole_float |= exact::is_whole_float(number);
                self.has_large_number |= exact::is_large_float(number);
            }

            Value::Array(_) | Value::Object(_) if room == 0 => return Err(Excess::Depth),
            Value::Array(items) => items.iter().try_for_each(|item| self.visit(item, room - 1))?,
            Value::Object(fields) => {
                self.has_large_number |= exact::stands_for(value).is_some();
                fields.values().try_for_each(|field| self.visit(field, room - 1))?
            }
            _ => {}
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_counted_as_its_value_is() {
        for json in ["1", "[ ]", "[[[0]]]", "[[[]],[{}]]", r#"{"a":{"[,":["\",]"]},"b":[""]}"#] {
            let parsed = value(&serde_json::from_str(json).unwrap(), &Limits::default());
            assert_eq!(Some(count_values(json)), parsed.ok().map(|survey| survey.values), "{json}");
        }
    }
}
