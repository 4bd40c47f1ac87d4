//! Stable sorts that share one copy of the standard library's.
//!
//! `slice::sort_by` is compiled afresh wherever it is called, and is large. These sort a list of
//! indices instead, which costs a little at run time, so a hot path should call the slice's own.

use std::cmp::Ordering;

/// As [`slice::sort_by`].
pub fn sort_by<T>(items: &mut Vec<T>, compare: impl Fn(&T, &T) -> Ordering) {
    if items.is_sorted_by(|a, b| compare(a, b).is_le()) {
        return;
    }
    let order = sorted_indices(items.len(), &|a, b| compare(&items[a], &items[b]));
    let mut unsorted: Vec<_> = items.drain(..).map(Some).collect();
    items.extend(order.into_iter().filter_map(|index| unsorted[index].take()));
}

/// As [`slice::sort_by_key`].
pub fn sort_by_key<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

fn sorted_indices(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut indices: Vec<_> = (0..len).collect();
    indices.sort_by(|a, b| compare(*a, *b));
    indices
}

#[cfg(test)]
mod tests {
    #[test]
    fn equal_keys_keep_their_order() {
        let mut items: Vec<_> = (0..500).map(|n| (n * 7 % 11, 500 - n)).collect();
        let mut expected = items.clone();
        expected.sort_by_key(|item| item.0);
        super::sort_by_key(&mut items, |item| item.0);
        assert_eq!(items, expected);
    }
}
