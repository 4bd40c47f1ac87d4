//! From text to the words that are compared. The lists are general English, of no one domain.

use rust_stemmers::{Algorithm, Stemmer};

/// A longer run of letters is data, and only its start is kept.
const WORD_CHARS: usize = 40;

/// Words that say nothing of which tool is meant.
const FILLERS: &str = "a about am an and any anyone anything are as at be been but by can could \
    did do does for from had has have here how i if in into is it its just let m me my need of off \
    on or our please s should so some t that the their them there these they this those to us want \
    was we were what when where which who whose why will with would you your";

/// Verbs that tools and people use for one another, a group a line.
const VERBS: [&str; 6] = [
    "get read show fetch view see tell",
    "list show",
    "create add make new",
    "update edit change set modify rename rewrite write",
    "delete remove erase discard",
    "search find look locate",
];

/// The words of `text` in lower case, with snake, kebab and camel case taken apart.
pub(crate) fn split(text: &str) -> impl Iterator<Item = String> {
    let mut chars = text.chars().peekable();
    std::iter::from_fn(move || {
        let mut last = chars.find(|c| c.is_alphanumeric())?;
        let mut word: String = last.to_lowercase().collect();
        let mut length = 1;
        while let Some(&next) = chars.peek() {
            // `HTTPServer` is two words, and `URLs` is one.
            let begins_word = || {
                let mut after = chars.clone().skip(1).take_while(|c| c.is_lowercase());
                after.next().is_some_and(|c| c != 's' || after.next().is_some())
            };
            if !next.is_alphanumeric()
                || is_unspaced(last)
                || is_unspaced(next)
                || (next.is_uppercase() && (!last.is_uppercase() || begins_word()))
            {
                break;
            }
            if length < WORD_CHARS {
                word.extend(next.to_lowercase());
            }
            (last, length) = (next, length + 1);
            chars.next();
        }
        Some(word)
    })
}

/// Kana and Han are written without spaces, so each character counts as a word.
fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

pub(crate) fn stem(word: &str) -> String {
    Stemmer::create(Algorithm::English).stem(word).into_owned()
}

pub(crate) fn is_filler(word: &str) -> bool {
    FILLERS.split(' ').any(|filler| filler == word)
}

/// The verbs that may stand for `word`.
pub(crate) fn synonyms(word: &str) -> impl Iterator<Item = &'static str> {
    let groups = VERBS.iter().map(|group| group.split(' '));
    groups.filter(move |group| group.clone().any(|verb| verb == word)).flatten()
}

/// A question such as "which teams am I in" asks to read something, unless it has a verb of its own.
pub(crate) fn implied_verbs(query: &[String]) -> &'static [&'static str] {
    let word = |place: usize| query.get(place).map_or("", String::as_str);
    let is_question = matches!(
        (word(0), word(1)),
        ("what" | "which" | "who", _) | ("how", "many" | "much" | "long")
    );
    let has_verb = query.iter().any(|word| synonyms(word).next().is_some());
    if is_question && !has_verb { &["get", "list"] } else { &[] }
}

/// Whether a word of a tool's name says what the tool is about.
pub(crate) fn is_topic(word: &str) -> bool {
    word.starts_with(char::is_alphabetic) && !is_filler(word) && synonyms(word).next().is_none()
}
