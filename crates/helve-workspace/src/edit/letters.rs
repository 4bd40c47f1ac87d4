//! Text as the letters that a reader sees, whichever way their accents are stored.

use std::borrow::Cow;

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

/// Each character with the accents that follow it.
pub(super) fn letters(text: &str) -> impl Iterator<Item = &str> + Clone {
    // Korean syllables decompose into a consonant and these.
    let joins = |c| is_combining_mark(c) || ('\u{1160}'..='\u{11FF}').contains(&c);
    runs(text, move |first, next| !first.is_whitespace() && joins(next))
}

/// Cuts `text` into pieces, each of which goes on while `continues` holds for its first character
/// and the next.
pub(super) fn runs(
    mut text: &str,
    continues: impl Fn(char, char) -> bool + Clone,
) -> impl Iterator<Item = &str> + Clone {
    std::iter::from_fn(move || {
        let mut characters = text.char_indices();
        let (_, first) = characters.next()?;
        let end = characters.find(|(_, next)| !continues(first, *next));
        let (run, rest) = text.split_at(end.map_or(text.len(), |(at, _)| at));
        text = rest;
        Some(run)
    })
}

/// With accents composed, and plain quotes, dashes and spaces.
pub(super) fn normalize(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.nfc().map(fold).collect::<String>().into() }
}

pub(super) fn fold(character: char) -> char {
    match character {
        '\u{2018}'..='\u{201B}' => '\'',
        '\u{201C}'..='\u{201F}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{A0}' | '\u{2002}'..='\u{200A}' | '\u{202F}' | '\u{205F}' | '\u{3000}' => ' ',
        other => other,
    }
}
