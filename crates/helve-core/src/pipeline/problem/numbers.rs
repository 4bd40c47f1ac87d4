//! Numbers that could not reach a tool as they were written.

use serde_json::Value;

use super::{Place, Problems};
use crate::{
    schema::{Shape, Types},
    text::{self, exact},
};

impl Problems {
    /// The numbers in `value` that would be rounded. Where it `is_valid` otherwise, also the large
    /// floats that stand for integers: whoever made one may have rounded it already.
    pub(in crate::pipeline) fn of_numbers(
        shape: &Shape<'_>,
        value: &Value,
        is_valid: bool,
    ) -> Self {
        let mut problems = Self::default();
        problems.add_numbers(&Place::root(shape, value), is_valid);
        problems
    }

    fn add_numbers(&mut self, place: &Place<'_>, is_valid: bool) {
        self.work += place.shape.breadth();
        if self.is_full() {
            return;
        }
        if let Some(digits) = exact::stands_for(place.value) {
            let digits = text::shorten(digits, 64);
            self.found.push(place.problem(format!(
                "{digits} cannot be passed on exactly. Use an integer of at most 64 bits, in plain \
                 digits, or a string or a rounded number with an exponent if the tool takes one."
            )));
            return;
        }
        let may_matter = |value: &Value| match value {
            Value::Number(number) => exact::is_large_float(number),
            other => other.is_object() || other.is_array(),
        };
        match place.value {
            Value::Number(number)
                if is_valid && !place.shape.types().intersects(Types::FRACTION) =>
            {
                self.found.push(place.problem(format!(
                    "must be an integer of at most 64 bits, in plain digits; {number} may have \
                     been rounded."
                )));
            }
            Value::Object(fields) => {
                for (key, _) in fields.iter().filter(|(_, value)| may_matter(value)) {
                    self.add_numbers(&place.field(key), is_valid);
                }
            }
            Value::Array(items) => {
                for index in (0..items.len()).filter(|index| may_matter(&items[*index])) {
                    self.add_numbers(&place.item(index), is_valid);
                }
            }
            _ => {}
        }
    }
}
