use serde_json::Value;

use super::Problem;
use crate::{schema::Shape, text};

const KEY_CHARS: usize = 64;

/// A place in a value: what is there, what the schema allows there, and how to name it.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub(super) value: &'a Value,
    pub(super) shape: Shape<'a>,
    /// As in `stops[1].minutes`.
    pub(super) path: String,
    rank: Vec<usize>,
}

impl<'a> Place<'a> {
    pub(super) fn root(shape: &Shape<'a>, value: &'a Value) -> Self {
        Self::new(value, shape.clone(), String::new(), Vec::new())
    }

    fn new(value: &'a Value, shape: Shape<'a>, path: String, rank: Vec<usize>) -> Self {
        let shape = match value {
            Value::Object(fields) if shape.types().intersects(crate::schema::Types::OBJECT) => {
                shape.narrow(fields)
            }
            _ => shape,
        };
        Self { value, shape, path, rank }
    }

    /// The place that a JSON pointer names. Only the value can tell a key `0` from an index.
    pub(super) fn follow(&self, pointer: &str) -> Self {
        pointer.split('/').skip(1).fold(self.clone(), |place, step| match step.parse() {
            Ok(index) if place.value.is_array() => place.item(index),
            _ => place.field(&step.replace("~1", "/").replace("~0", "~")),
        })
    }

    pub(super) fn field(&self, key: &str) -> Self {
        let short = text::shorten(key, KEY_CHARS);
        let is_plain = !key.is_empty() && short == key && !key.contains([' ', '.', '[', ':', '"']);
        let path = match (is_plain, self.path.is_empty()) {
            (true, true) => short,
            (true, false) => format!("{}.{short}", self.path),
            (false, true) => format!("\"{short}\""),
            (false, false) => format!("{}[\"{short}\"]", self.path),
        };
        let position = self.shape.keys().iter().position(|declared| *declared == key);
        Self::new(
            &self.value[key],
            self.shape.field(key),
            path,
            self.rank_with(position.unwrap_or(usize::MAX)),
        )
    }

    pub(super) fn item(&self, index: usize) -> Self {
        let path = format!("{}[{index}]", self.path);
        Self::new(&self.value[index], self.shape.item(index), path, self.rank_with(index))
    }

    fn rank_with(&self, position: usize) -> Vec<usize> {
        [&self.rank[..], &[position]].concat()
    }

    pub(super) fn problem(&self, message: String) -> Problem {
        Problem { is_declared: true, rank: self.rank.clone(), path: self.path.clone(), message }
    }
}
