//! The problems that a [`Shape`](crate::schema::Shape) alone shows, in one pass, for a value whose
//! errors cost the validator too much.

use serde_json::Value;

use super::{MISSING, Place, Problems, wording};
use crate::schema::Types;

impl Problems {
    pub(super) fn add_outline(&mut self, place: &Place<'_>) {
        let shape = &place.shape;
        if self.is_full() || shape.is_anything() {
            return;
        }
        if !shape.types().intersects(Types::of(place.value)) {
            return self.found.push(place.problem(wording::wrong_type(place)));
        }
        match place.value {
            Value::String(_) => {
                if let Some(listed) = shape.listed().filter(|all| !all.contains(&place.value)) {
                    self.found.push(place.problem(wording::one_of(&listed, place.value)));
                }
            }
            Value::Array(items) => {
                (0..items.len()).for_each(|index| self.add_outline(&place.item(index)));
            }
            Value::Object(fields) => {
                for key in shape.keys().into_iter().filter(|key| !fields.contains_key(*key)) {
                    if shape.requires(key) {
                        self.found.push(place.field(key).problem(MISSING.to_owned()));
                    }
                }
                for key in fields.keys() {
                    let field = place.field(key);
                    if field.shape.is_nothing() && !shape.declares(key) {
                        self.add_unknown(place, [key]);
                    } else {
                        self.add_outline(&field);
                    }
                }
            }
            _ => {}
        }
    }
}
