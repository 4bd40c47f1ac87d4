use serde_json::Value;

use crate::{
    schema::{Shape, validator::Step},
    text,
};

const KEY_CHARS: usize = 64;

/// What is wrong at one place.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Problem {
    /// Unknown keys come first, since they often explain the rest.
    pub(super) is_declared: bool,
    /// The position in the schema, so that the order of the given keys does not matter.
    pub(super) rank: Vec<usize>,
    pub(super) path: String,
    pub(super) message: String,
}

impl Problem {
    pub(crate) fn at_root(message: String) -> Self {
        Self { is_declared: true, rank: Vec::new(), path: String::new(), message }
    }
}

/// A place in a value: what is there, what the schema allows there, and how to name it.
#[derive(Clone)]
pub(super) struct Place<'a> {
    pub(super) value: &'a Value,
    pub(super) shape: Shape<'a>,
    /// As in `stops[1].minutes`.
    pub(super) path: String,
    rank: Vec<usize>,
    /// The [breadth](Shape::breadth) of the shapes on the way here.
    pub(super) work: usize,
}

impl<'a> Place<'a> {
    pub(super) fn root(shape: &Shape<'a>, value: &'a Value) -> Self {
        Self::new(value, shape.clone(), String::new(), Vec::new(), 0)
    }

    fn new(
        value: &'a Value,
        shape: Shape<'a>,
        path: String,
        rank: Vec<usize>,
        above: usize,
    ) -> Self {
        let work = above + shape.breadth();
        let shape = match value {
            Value::Object(fields) if shape.types().intersects(crate::schema::Types::OBJECT) => {
                shape.narrow(fields)
            }
            _ => shape,
        };
        Self { value, shape, path, rank, work }
    }

    pub(super) fn follow(&self, path: &[Step<'_>]) -> Self {
        path.iter().fold(self.clone(), |place, step| match *step {
            Step::Index(index) => place.item(index),
            Step::Key(key) => place.field(key),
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
            self.work,
        )
    }

    pub(super) fn item(&self, index: usize) -> Self {
        let path = format!("{}[{index}]", self.path);
        Self::new(
            &self.value[index],
            self.shape.item(index),
            path,
            self.rank_with(index),
            self.work,
        )
    }

    fn rank_with(&self, position: usize) -> Vec<usize> {
        [&self.rank[..], &[position]].concat()
    }

    pub(super) fn problem(&self, message: String) -> Problem {
        Problem { is_declared: true, rank: self.rank.clone(), path: self.path.clone(), message }
    }
}
