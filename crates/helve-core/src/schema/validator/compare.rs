//! Order and equality as JSON Schema has them: `1.0` is `1`, and no digit is rounded away.

use std::{
    cmp::Ordering,
    hash::{Hash, Hasher},
};

use serde_json::{Number, Value};

pub(super) fn order(left: &Number, right: &Number) -> Ordering {
    match (whole(left), whole(right)) {
        (Some(left), Some(right)) => left.cmp(&right),
        // One has a fraction, or is far beyond any integer, so rounding cannot turn the order.
        _ => left.as_f64().partial_cmp(&right.as_f64()).unwrap_or(Ordering::Equal),
    }
}

fn whole(number: &Number) -> Option<i128> {
    let fits = |float: &f64| float.fract() == 0.0 && float.abs() < 1e30;
    number.as_i128().or_else(|| Some(number.as_f64().filter(fits)? as i128))
}

/// Reckoned on the decimal digits, so that 0.3 is a multiple of 0.1.
pub(super) fn is_multiple(number: &Number, of: &Number) -> bool {
    let ((digits, power), (divisor, divisor_power)) = (decimal(number), decimal(of));
    match u32::try_from(power - divisor_power) {
        // A divisor below 2^64 has no more twos or fives than 64 tens supply.
        Ok(tens) => (0..tens.min(64)).fold(digits % divisor, |rest, _| rest * 10 % divisor) == 0,
        Err(_) => 10_u128
            .checked_pow(divisor_power.abs_diff(power))
            .and_then(|scale| scale.checked_mul(divisor))
            .map_or(digits == 0, |divisor| digits % divisor == 0),
    }
}

/// The digits of a number, and the power of ten that they are multiplied by.
fn decimal(number: &Number) -> (u128, i32) {
    if let Some(integer) = number.as_i128() {
        return (integer.unsigned_abs(), 0);
    }
    let text = format!("{:e}", number.as_f64().unwrap_or_default().abs());
    let (mantissa, power) = text.split_once('e').unwrap_or_default();
    let digits = mantissa.replace('.', "");
    let power = power.parse::<i32>().unwrap_or_default() + 1 - digits.len() as i32;
    (digits.parse().unwrap_or_default(), power)
}

/// A value as a key of a set.
#[derive(Clone, Copy)]
pub(super) struct Same<'a>(pub(super) &'a Value);

impl PartialEq for Same<'_> {
    fn eq(&self, other: &Self) -> bool {
        match (self.0, other.0) {
            (Value::Number(left), Value::Number(right)) => order(left, right).is_eq(),
            (Value::Array(left), Value::Array(right)) => {
                left.iter().map(Same).eq(right.iter().map(Same))
            }
            (Value::Object(left), Value::Object(right)) => {
                left.len() == right.len()
                    && left.iter().all(|(key, field)| right.get(key).map(Same) == Some(Same(field)))
            }
            (left, right) => left == right,
        }
    }
}

impl Eq for Same<'_> {}

impl Hash for Same<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self.0).hash(state);
        match self.0 {
            Value::Number(number) => {
                whole(number).ok_or_else(|| number.as_f64().map(f64::to_bits)).hash(state);
            }
            Value::Array(items) => items.iter().map(Same).collect::<Vec<_>>().hash(state),
            Value::Object(fields) => {
                let mut fields: Vec<_> =
                    fields.iter().map(|(key, field)| (key, Same(field))).collect();
                fields.sort_unstable_by_key(|(key, _)| *key);
                fields.hash(state);
            }
            other => other.hash(state),
        }
    }
}
