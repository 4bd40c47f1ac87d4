//! Changes JSON as a tree, since most changes to its bytes leave no JSON at all.

use std::sync::LazyLock;

use helve::{Value, serde_json};

/// Values that a parser treats in a way of its own. The members of its objects are used too.
static PARTS: LazyLock<Vec<Value>> =
    LazyLock::new(|| serde_json::from_str(include_str!("../parts.json")).unwrap());

struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.0 >> 33) as usize % bound.max(1)
    }
}

/// Changes `buffer[..size]` and gives its new size, which is at most `most`. `None` leaves the
/// change to libFuzzer: always for what is not JSON, and now and then for what is.
pub fn json(buffer: &mut [u8], size: usize, most: usize, seed: u32) -> Option<usize> {
    let mut dice = Dice(seed.into());
    dice.below(1);
    let mut root: Value = serde_json::from_slice(&buffer[..size]).ok()?;
    let mut places = Vec::new();
    list(&root, String::new(), &mut places);
    let part = match dice.below(6) {
        0 => return None,
        1 | 2 => root.pointer(&places[dice.below(places.len())])?.clone(),
        _ => PARTS[dice.below(PARTS.len())].clone(),
    };
    change(root.pointer_mut(&places[dice.below(places.len())])?, part, &mut dice);
    let text = root.to_string();
    buffer[..most].get_mut(..text.len())?.copy_from_slice(text.as_bytes());
    Some(text.len())
}

fn change(value: &mut Value, part: Value, dice: &mut Dice) {
    match (dice.below(8), value, part) {
        (0, value, _) => *value = value.to_string().into(),
        (1, Value::Array(items), _) if !items.is_empty() => {
            items.remove(dice.below(items.len()));
        }
        (1, Value::Object(fields), _) if !fields.is_empty() => {
            let key = fields.keys().nth(dice.below(fields.len())).unwrap().clone();
            fields.shift_remove(&key);
        }
        (2..=6, Value::Array(items), part) => items.insert(dice.below(items.len() + 1), part),
        (2..=6, Value::Object(fields), Value::Object(more)) => fields.extend(more),
        (2..=6, Value::Object(fields), Value::String(key)) => {
            fields.insert(key, PARTS[dice.below(PARTS.len())].clone());
        }
        (_, value, part) => *value = part,
    }
}

/// The pointer of every value in `value`.
fn list(value: &Value, pointer: String, places: &mut Vec<String>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        list(item, format!("{pointer}/{index}"), places);
    }
    for (key, field) in value.as_object().into_iter().flatten() {
        list(field, format!("{pointer}/{}", key.replace('~', "~0").replace('/', "~1")), places);
    }
    places.push(pointer);
}
