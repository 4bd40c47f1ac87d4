//! Knowing the reaper's descendants on a system where it cannot adopt orphans.
//!
//! One is known by being in the reaper's session, or by having a known parent. It is remembered
//! from then on, wherever it goes. This runs in the reaper, and must not allocate, lock or panic.

/// How many are known at once. Others are found as these end.
const MAX_KNOWN: usize = 4096;

/// What the system says of a running process.
#[derive(Clone, Copy)]
pub(super) struct Process {
    pub(super) parent: i32,
    pub(super) session: i32,
    /// It tells the process from a later one with the same id.
    pub(super) started: u64,
}

pub(super) struct Lineage {
    /// It leads the session, whose id therefore passes to no stranger.
    reaper: i32,
    /// The id and the start of each, in the order found.
    known: [(i32, u64); MAX_KNOWN],
    count: usize,
}

impl Lineage {
    pub(super) fn new(reaper: i32) -> Self {
        Self { reaper, known: [(0, 0); MAX_KNOWN], count: 0 }
    }

    /// The ids of those that ran at the last [`update`](Self::update), in the order found.
    pub(super) fn pids(&self) -> impl Iterator<Item = i32> {
        self.known.iter().take(self.count).map(|(pid, _)| *pid)
    }

    /// Forgets those that have ended, and looks for new ones among `pids`.
    pub(super) fn update(&mut self, pids: &[i32], look_up: impl Fn(i32) -> Option<Process>) {
        for at in 0..std::mem::take(&mut self.count) {
            if let Some(&(pid, started)) = self.known.get(at)
                && look_up(pid).is_some_and(|now| now.started == started)
            {
                self.remember(pid, started);
            }
        }
        // A child may be listed before its parent.
        let mut before = None;
        while before.replace(self.count) != Some(self.count) {
            for &pid in pids {
                if pid != self.reaper
                    && !self.knows(pid)
                    && let Some(Process { parent, session, started }) = look_up(pid)
                    && (session == self.reaper || parent == self.reaper || self.knows(parent))
                {
                    self.remember(pid, started);
                }
            }
        }
    }

    fn knows(&self, pid: i32) -> bool {
        self.pids().any(|known| known == pid)
    }

    fn remember(&mut self, pid: i32, started: u64) {
        if let Some(slot) = self.known.get_mut(self.count) {
            *slot = (pid, started);
            self.count += 1;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const REAPER: i32 = 10;

    /// Each row has an id, a parent, a session and a start.
    fn found(lineage: &mut Lineage, table: &[(i32, i32, i32, u64)]) -> Vec<i32> {
        let pids: Vec<_> = table.iter().map(|row| row.0).collect();
        lineage.update(&pids, |pid| {
            let &(_, parent, session, started) = table.iter().find(|row| row.0 == pid)?;
            Some(Process { parent, session, started })
        });
        lineage.pids().collect()
    }

    #[test]
    fn orphans_of_the_session_and_children_that_left_it_are_found_and_strangers_are_not() {
        let (reaper, stranger) = ((REAPER, 5, REAPER, 1), (20, 5, 5, 2));
        let (shell, orphan) = ((11, REAPER, REAPER, 3), (12, 1, REAPER, 4));
        let (detached, its_child) = ((13, 11, 13, 5), (14, 13, 13, 6));
        let table = [its_child, detached, reaper, shell, orphan, stranger];
        assert_eq!(found(&mut Lineage::new(REAPER), &table), [11, 12, 13, 14]);
    }

    #[test]
    fn one_that_left_is_followed_past_its_parents_end_until_its_id_is_anothers() {
        let mut lineage = Lineage::new(REAPER);
        assert_eq!(found(&mut lineage, &[(11, REAPER, REAPER, 1), (12, 11, 12, 2)]), [11, 12]);
        assert_eq!(found(&mut lineage, &[(12, 1, 12, 2)]), [12]);
        assert!(found(&mut lineage, &[(12, 1, 12, 8), (13, 12, 12, 9)]).is_empty());
    }
}
