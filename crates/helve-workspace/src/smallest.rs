//! Sorting a stream of which only the start will be shown.

/// Counts all that it is given, but keeps only the smallest few.
pub(crate) struct Smallest<T> {
    items: Vec<T>,
    keep: usize,
    total: usize,
}

impl<T: Ord> Smallest<T> {
    pub(crate) fn new(keep: usize) -> Self {
        Self { items: Vec::new(), keep, total: 0 }
    }

    pub(crate) fn push(&mut self, item: T) {
        self.total += 1;
        self.items.push(item);
        // Trimming only at twice the size keeps the work linear.
        if self.items.len() > self.keep.saturating_mul(2) {
            self.trim();
        }
    }

    pub(crate) fn merge(&mut self, mut other: Self) {
        self.total += other.total;
        self.items.append(&mut other.items);
        self.trim();
    }

    pub(crate) fn total(&self) -> usize {
        self.total
    }

    pub(crate) fn into_sorted(mut self) -> Vec<T> {
        self.trim();
        self.items.sort_unstable();
        self.items
    }

    fn trim(&mut self) {
        if self.items.len() > self.keep {
            self.items.select_nth_unstable(self.keep);
            self.items.truncate(self.keep);
        }
    }
}
