use crate::sort::sort_by_key;

/// Longer words are never compared, which bounds the quadratic distance.
const LONGEST: usize = 160;

/// The candidate that `word` most likely meant, if any is close.
///
/// ```
/// assert_eq!(helve_core::text::nearest("tiems", ["word", "times"]), Some("times"));
/// assert_eq!(helve_core::text::nearest("colour", ["word", "times"]), None);
/// ```
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    near(word, candidates).first().copied()
}

/// Every close candidate, the closest first.
pub(crate) fn near<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Vec<&'a str> {
    closest_first(word, &mut candidates.into_iter())
}

fn closest_first<'a>(word: &str, candidates: &mut dyn Iterator<Item = &'a str>) -> Vec<&'a str> {
    if word.len() > LONGEST {
        return Vec::new();
    }
    let word = fold(word);
    let mut close: Vec<_> = candidates
        .filter(|candidate| candidate.len() <= LONGEST)
        .filter_map(|candidate| Some((distance(&word, &fold(candidate))?, candidate)))
        .collect();
    sort_by_key(&mut close, |(distance, _)| *distance);
    close.into_iter().map(|(_, candidate)| candidate).collect()
}

/// Whether `word` is so like `key` that it is surely a slip. Stricter than [`near`], because a
/// call is refused on the strength of it.
pub(crate) fn is_near_miss(word: &str, key: &str) -> bool {
    if word.len().max(key.len()) > LONGEST {
        return false;
    }
    let (word, key) = (fold(word), fold(key));
    let allowed = match key.chars().count() {
        0..=3 => 0,
        4..=8 => 1,
        _ => 2,
    };
    word.chars().count().abs_diff(key.chars().count()) <= allowed
        && strsim::osa_distance(&word, &key) <= allowed
}

fn distance(word: &str, candidate: &str) -> Option<usize> {
    let (short, long) = (word.len().min(candidate.len()), word.len().max(candidate.len()));
    let allowed = (long / 3).min(3);
    if long - short <= allowed {
        let edits = strsim::osa_distance(word, candidate);
        if edits <= allowed {
            return Some(edits);
        }
    }
    // A missing or extra prefix, as in `path` for `file_path`, ranks after every typo.
    (short >= 4 && (candidate.contains(word) || word.contains(candidate)))
        .then_some(4 + long - short)
}

/// Case and separators are the commonest slips, so they cost nothing.
fn fold(word: &str) -> String {
    word.chars().filter(|c| !"_-. ".contains(*c)).flat_map(char::to_lowercase).collect()
}
