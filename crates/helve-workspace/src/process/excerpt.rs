//! The start or the end of some bytes, as text that takes a given room once it is a JSON string.

use std::char::REPLACEMENT_CHARACTER;

#[derive(Default)]
pub(super) struct Excerpt {
    pub(super) text: String,
    /// How many of the bytes it stands for.
    pub(super) bytes: usize,
    /// Whether some of them were not UTF-8.
    pub(super) lossy: bool,
}

/// A character, or `None` for a sequence that is not one, and its length.
type Unit = (Option<char>, usize);

/// The bytes that `bytes` take between the quotes of a JSON string.
pub(super) fn cost(bytes: &[u8]) -> usize {
    bytes.utf8_chunks().flat_map(units).map(|(unit, _)| escaped_len(unit)).sum()
}

pub(super) fn start(bytes: &[u8], room: usize) -> Excerpt {
    take(bytes.utf8_chunks().flat_map(units), room)
}

pub(super) fn end(bytes: &[u8], room: usize) -> Excerpt {
    // No byte costs less than one, and a character that this splits lies beyond the room.
    let bytes = &bytes[bytes.len().saturating_sub(room.saturating_add(4))..];
    let chunks: Vec<_> = bytes.utf8_chunks().collect();
    let backwards = take(chunks.into_iter().flat_map(units).rev(), room);
    Excerpt { text: backwards.text.chars().rev().collect(), ..backwards }
}

fn take(units: impl Iterator<Item = Unit>, mut room: usize) -> Excerpt {
    let mut excerpt = Excerpt::default();
    for (unit, bytes) in units {
        let Some(left) = room.checked_sub(escaped_len(unit)) else { break };
        room = left;
        excerpt.text.push(unit.unwrap_or(REPLACEMENT_CHARACTER));
        excerpt.bytes += bytes;
        excerpt.lossy |= unit.is_none();
    }
    excerpt
}

fn units(chunk: std::str::Utf8Chunk<'_>) -> impl DoubleEndedIterator<Item = Unit> {
    let invalid = chunk.invalid().len();
    let valid = chunk.valid().chars().map(|c| (Some(c), c.len_utf8()));
    valid.chain((invalid > 0).then_some((None, invalid)))
}

fn escaped_len(unit: Option<char>) -> usize {
    match unit.unwrap_or(REPLACEMENT_CHARACTER) {
        '"' | '\\' | '\n' | '\r' | '\t' | '\u{8}' | '\u{c}' => 2,
        '\0'..='\u{1f}' => 6,
        other => other.len_utf8(),
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn an_excerpt_is_a_true_end_and_fills_its_room(
            text in "[\\x00-\\x7fé€🌱]{0,30}",
            noise in prop::collection::vec(any::<u8>(), 0..8),
            room in 0..120_usize,
        ) {
            let bytes = [text.as_bytes(), &noise, text.as_bytes()].concat();
            let whole = String::from_utf8_lossy(&bytes);
            let size = |text: &str| serde_json::Value::from(text).to_string().len() - 2;
            prop_assert_eq!(cost(&bytes), size(&whole));
            let (start, end) = (start(&bytes, room), end(&bytes, room));
            prop_assert!(whole.starts_with(&start.text) && whole.ends_with(&end.text));
            for part in [start, end] {
                prop_assert!(size(&part.text) <= room);
                prop_assert!(part.bytes == bytes.len() || size(&part.text) + 6 > room);
            }
        }
    }
}
