//! What differs between two sequences, in time that grows with their length and not its square.

use std::{collections::HashMap, hash::Hash, ops::Range};

use similar::{Algorithm, DiffOp};

/// The most items of each side that go to Myers' algorithm at once, which is not linear.
const WINDOW: usize = 64;

/// Items of the old sequence, and those of the new that stand in their place.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Difference {
    pub(crate) old: Range<usize>,
    pub(crate) new: Range<usize>,
}

/// The differences in order, with equal items between any two. They need not be the fewest.
pub(crate) fn align<T: Hash + Ord>(old: &[T], new: &[T]) -> Vec<Difference> {
    let whole = trim(old, new, Difference { old: 0..old.len(), new: 0..new.len() });
    let mut anchors = Vec::new();
    if whole.old.len().max(whole.new.len()) > WINDOW {
        anchors = unique_in_order(old, new, &whole);
    }
    let mut differences = Vec::new();
    let mut from = (whole.old.start, whole.new.start);
    for to in anchors.into_iter().chain([(whole.old.end, whole.new.end)]) {
        let gap = trim(old, new, Difference { old: from.0..to.0, new: from.1..to.1 });
        align_by_windows(old, new, gap, &mut differences);
        from = (to.0 + 1, to.1 + 1);
    }
    differences
}

fn trim<T: Eq>(old: &[T], new: &[T], mut part: Difference) -> Difference {
    let both = |part: &Difference| !part.old.is_empty() && !part.new.is_empty();
    while both(&part) && old[part.old.start] == new[part.new.start] {
        part.old.start += 1;
        part.new.start += 1;
    }
    while both(&part) && old[part.old.end - 1] == new[part.new.end - 1] {
        part.old.end -= 1;
        part.new.end -= 1;
    }
    part
}

/// The longest chain of items that occur once on each side, as in patience diff. It keeps the two
/// sides in step across an insertion that is longer than a window.
fn unique_in_order<T: Hash + Eq>(old: &[T], new: &[T], part: &Difference) -> Vec<(usize, usize)> {
    let mut seen: HashMap<&T, (usize, usize, usize)> = HashMap::new();
    for at in part.old.clone() {
        seen.entry(&old[at]).or_insert((at, 0, 0)).1 += 1;
    }
    for item in &new[part.new.clone()] {
        if let Some((_, _, in_new)) = seen.get_mut(item) {
            *in_new += 1;
        }
    }
    // Each pair has the one before it in its best chain; `tails[n]` ends the best of n + 1 pairs.
    let mut pairs: Vec<((usize, usize), Option<usize>)> = Vec::new();
    let mut tails: Vec<usize> = Vec::new();
    for at in part.new.clone() {
        let Some(&(old_at, 1, 1)) = seen.get(&new[at]) else { continue };
        let length = tails.partition_point(|&tail| pairs[tail].0.0 < old_at);
        match tails.get_mut(length) {
            Some(tail) => *tail = pairs.len(),
            None => tails.push(pairs.len()),
        }
        pairs.push(((old_at, at), length.checked_sub(1).map(|before| tails[before])));
    }
    let chain = std::iter::successors(tails.last().copied(), |&pair| pairs[pair].1);
    let mut chain: Vec<_> = chain.map(|pair| pairs[pair].0).collect();
    chain.reverse();
    chain
}

fn align_by_windows<T: Hash + Ord>(
    old: &[T],
    new: &[T],
    mut rest: Difference,
    differences: &mut Vec<Difference>,
) {
    let mut push = |next: Difference| match differences.last_mut() {
        _ if next.old.is_empty() && next.new.is_empty() => {}
        Some(last) if last.old.end == next.old.start => {
            (last.old.end, last.new.end) = (next.old.end, next.new.end);
        }
        _ => differences.push(next),
    };
    while rest.old.len() * rest.new.len().min(2) > 1 {
        let window = |side: &Range<usize>| side.start..side.end.min(side.start + WINDOW);
        let (old_window, new_window) = (window(&rest.old), window(&rest.new));
        let (old_items, new_items) = (&old[old_window.clone()], &new[new_window.clone()]);
        let mut done = (old_window.start, new_window.start);
        for op in similar::capture_diff_slices(Algorithm::Myers, old_items, new_items) {
            if let DiffOp::Equal { old_index, new_index, len } = op {
                let at = (old_window.start + old_index, new_window.start + new_index);
                push(Difference { old: done.0..at.0, new: done.1..at.1 });
                done = (at.0 + len, at.1 + len);
            }
        }
        // What follows the last equal item gets another try, as long as each turn moves well on.
        if (done.0 - old_window.start).max(done.1 - new_window.start) < WINDOW / 2 {
            push(Difference { old: done.0..old_window.end, new: done.1..new_window.end });
            done = (old_window.end, new_window.end);
        }
        (rest.old.start, rest.new.start) = done;
    }
    push(trim(old, new, rest));
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 64, ..Default::default()
        })]

        #[test]
        fn the_differences_turn_old_into_new(
            old in vec(prop_oneof![0..3u16, 0..400u16], 0..500),
            new in vec(prop_oneof![0..3u16, 0..400u16], 0..500),
        ) {
            let (mut built, mut copied) = (Vec::new(), 0);
            for difference in align(&old, &new) {
                built.extend_from_slice(&old[copied..difference.old.start]);
                prop_assert_eq!(built.len(), difference.new.start);
                built.extend_from_slice(&new[difference.new]);
                copied = difference.old.end;
            }
            built.extend_from_slice(&old[copied..]);
            prop_assert_eq!(built, new);
        }
    }

    #[test]
    fn a_long_insertion_does_not_hide_the_equal_items_after_it() {
        let old: Vec<u32> = (0..1000).collect();
        let new: Vec<u32> = (5000..6000).chain(0..999).chain([7000]).collect();
        let expected = [
            Difference { old: 0..0, new: 0..1000 },
            Difference { old: 999..1000, new: 1999..2000 },
        ];
        assert_eq!(align(&old, &new), expected);
    }
}
