//! An estimate of what a text costs a model, which is far more for numbers than for prose.
//!
//! Tokenizers begin a token where the kind of character changes, take digits three at a time, and
//! know few runs of consonants. The weights were fitted to `o200k_base`.

/// The parts of a token that costs are counted in.
const PARTS: usize = 100;
/// A cut gives up at most this many bytes to fall between lines.
const LINE_BYTES: usize = 400;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Vowel,
    Consonant,
    Capital,
    Digit,
    Space,
    Break,
    Mark,
    /// A byte of a character that is not ASCII.
    Other,
}

fn kind(byte: u8) -> Kind {
    match byte {
        b'a' | b'e' | b'i' | b'o' | b'u' | b'y' => Kind::Vowel,
        b'a'..=b'z' => Kind::Consonant,
        b'A'..=b'Z' => Kind::Capital,
        b'0'..=b'9' => Kind::Digit,
        b'\n' => Kind::Break,
        b'!'..=b'~' => Kind::Mark,
        0x80.. => Kind::Other,
        _ => Kind::Space,
    }
}

/// The cost of each byte.
fn costs(bytes: &[u8]) -> impl Iterator<Item = usize> {
    use Kind::{Break, Capital, Consonant, Digit, Mark, Other, Space, Vowel};
    let (mut before, mut run) = (b'\n', 0);
    bytes.iter().map(move |&byte| {
        let (last, now, is_repeat) = (kind(before), kind(byte), before == byte);
        (before, run) = (byte, if last == now { run + 1 } else { 0 });
        match (last, now) {
            (_, Other) if byte >= 0xf0 => 200,
            (_, Other) if byte >= 0xe0 => 100,
            (_, Other) if byte >= 0xc0 => 45,
            (_, Other) => 0,
            (Space, Digit) => 200,
            (_, Digit) if run % 3 == 0 => 100,
            (_, Digit) => 0,
            (Space, Space) if run == 1 => 100,
            (_, Space) => 2,
            (Mark | Break, Break) => 20,
            _ if is_repeat => 15,
            (Consonant, Consonant) if run >= 2 => 110,
            (Vowel | Consonant, Vowel | Consonant) => 7,
            (Capital, Vowel | Consonant) => 20,
            (Capital, Capital) | (Mark, Mark) => 60,
            (Mark, Vowel | Consonant | Capital) => 50,
            _ => 100,
        }
    })
}

/// How many of the costs fit in `tokens`.
fn fitting(costs: impl Iterator<Item = usize>, tokens: usize) -> usize {
    costs
        .scan(tokens.saturating_mul(PARTS), |left, cost| left.checked_sub(cost).map(|l| *left = l))
        .count()
}

pub(super) fn fits(text: &str, tokens: usize) -> bool {
    fitting(costs(text.as_bytes()), tokens) == text.len()
}

/// The start of `text`, which more follows, in about `tokens`. It ends with a line if it can.
pub(super) fn start(text: &str, tokens: usize) -> &str {
    let text = &text[..text.floor_char_boundary(fitting(costs(text.as_bytes()), tokens))];
    let end = text.rfind('\n').filter(|at| text.len() - at <= LINE_BYTES.min(text.len() / 2));
    end.map_or(text, |at| &text[..=at])
}

/// The same for the end.
pub(super) fn end(text: &str, tokens: usize) -> &str {
    let costs: Vec<_> = costs(text.as_bytes()).collect();
    let text =
        &text[text.ceil_char_boundary(text.len() - fitting(costs.into_iter().rev(), tokens))..];
    let start = text.find('\n').filter(|at| *at < LINE_BYTES.min(text.len() / 2));
    start.map_or(text, |at| &text[at + 1..])
}
