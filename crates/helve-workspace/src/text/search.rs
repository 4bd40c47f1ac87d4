//! Finding a sequence in another, whatever their items are.

/// Where `needle` starts in `haystack`, overlaps included, by Knuth, Morris and Pratt's method.
/// The standard searchers take only bytes, and start afresh for each overlapping match.
pub(crate) fn occurrences<T: PartialEq>(
    haystack: impl Iterator<Item = T>,
    needle: Vec<T>,
) -> impl Iterator<Item = usize> {
    let borders = borders(&needle);
    let mut matched = 0;
    haystack.enumerate().filter_map(move |(at, item)| {
        matched = extend(&needle, &borders, matched, &item);
        (matched > 0 && matched == needle.len()).then(|| at + 1 - matched)
    })
}

/// For each n, the length of the longest proper prefix that ends the first n items too.
pub(crate) fn borders<T: PartialEq>(needle: &[T]) -> Vec<usize> {
    let mut borders = vec![0; needle.len() + 1];
    for end in 1..needle.len() {
        borders[end + 1] = extend(needle, &borders, borders[end], &needle[end]);
    }
    borders
}

/// How much of `needle` is matched once `item` follows the first `matched` of its items.
pub(crate) fn extend<T: PartialEq>(
    needle: &[T],
    borders: &[usize],
    mut matched: usize,
    item: &T,
) -> usize {
    while needle.get(matched) != Some(item) {
        if matched == 0 {
            return 0;
        }
        matched = borders[matched];
    }
    matched + 1
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_agrees_with_trying_every_position(haystack in "[ab]{0,40}", needle in "[ab]{1,5}") {
            let expected = (0..haystack.len()).filter(|&at| haystack[at..].starts_with(&needle));
            prop_assert!(occurrences(haystack.bytes(), needle.bytes().collect()).eq(expected));
        }
    }
}
