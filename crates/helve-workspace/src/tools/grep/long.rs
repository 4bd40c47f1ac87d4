//! Searching text of any length, in a way that can be cancelled.
//!
//! A lazy DFA does nearly all of it. It gives up once its cache is full, so it never runs for much
//! longer than it takes to read the text. What it gives up on is stepped through the NFA here, as
//! the library's own simulation has no way to stop.

use std::{io, ops::Range};

use helve_core::CancellationToken;
use regex_automata::{
    Input, MatchError,
    MatchErrorKind::GaveUp,
    MatchKind,
    hybrid::{
        dfa::DFA,
        regex::{Cache, Regex},
    },
    nfa::thompson::{self, NFA, State, WhichCaptures},
    util::{pool::Pool, prefilter::Prefilter, primitives::StateID},
};
use regex_syntax::hir::Hir;

const CACHE_BYTES: usize = 4 << 20;
/// Steps through the NFA between two looks at the cancellation.
const STEPS: usize = 1 << 16;

pub(super) struct Long {
    nfa: NFA,
    /// Finds where a match could start.
    prefilter: Option<Prefilter>,
    /// None for a pattern too large for the cache.
    dfa: Option<Regex>,
    caches: Pool<Option<Cache>>,
}

impl Long {
    pub(super) fn new(hir: &Hir) -> io::Result<Self> {
        let compile = |reverse| {
            let config = NFA::config().utf8(false).which_captures(WhichCaptures::None);
            let mut compiler = thompson::Compiler::new();
            let nfa = compiler.configure(config.reverse(reverse)).build_from_hir(hir);
            nfa.map_err(io::Error::other)
        };
        let nfa = compile(false)?;
        let prefilter = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, hir);
        let config = DFA::config()
            .cache_capacity(CACHE_BYTES)
            .minimum_cache_clear_count(Some(0))
            .unicode_word_boundary(true);
        let build = |config, nfa| DFA::builder().configure(config).build_from_nfa(nfa).ok();
        let forward = build(config.clone().prefilter(prefilter.clone()), nfa.clone());
        let reverse = build(config.match_kind(MatchKind::All), compile(true)?);
        let dfa = forward.zip(reverse).map(|(f, r)| Regex::builder().build_from_dfas(f, r));
        Ok(Self { nfa, prefilter, dfa, caches: Pool::new(|| None) })
    }

    /// The leftmost match.
    pub(super) fn find(
        &self,
        input: &Input<'_>,
        cancel: &CancellationToken,
    ) -> io::Result<Option<Range<usize>>> {
        match self.try_dfa(|dfa, cache| dfa.try_search(cache, input)) {
            Some(found) => Ok(found.map(|found| found.range())),
            None => self.step(input, cancel),
        }
    }

    /// Where a match ends, which takes less work to learn than where it starts.
    pub(super) fn end(
        &self,
        input: &Input<'_>,
        cancel: &CancellationToken,
    ) -> io::Result<Option<usize>> {
        match self.try_dfa(|dfa, cache| dfa.forward().try_search_fwd(cache.forward_mut(), input)) {
            Some(end) => Ok(end.map(|end| end.offset())),
            None => Ok(self.step(input, cancel)?.map(|found| found.end)),
        }
    }

    fn try_dfa<T>(
        &self,
        search: impl FnOnce(&Regex, &mut Cache) -> Result<T, MatchError>,
    ) -> Option<T> {
        let dfa = self.dfa.as_ref()?;
        let mut cache = self.caches.get();
        let found = search(dfa, cache.get_or_insert_with(|| dfa.create_cache()));
        // A full cache would give up on the next text too. The other cause, `\b` beside a
        // character that is not ASCII, leaves it good.
        if found.as_ref().is_err_and(|error| matches!(error.kind(), GaveUp { .. })) {
            *cache = None;
        }
        found.ok()
    }

    /// Pike's simulation: all the ways to match advance together, in order of preference.
    fn step(
        &self,
        input: &Input<'_>,
        cancel: &CancellationToken,
    ) -> io::Result<Option<Range<usize>>> {
        let text = input.haystack();
        // Each is a state, and where the match that reached it starts.
        let mut threads: Vec<(StateID, usize)> = Vec::new();
        let (mut next, mut pending) = (Vec::new(), Vec::new());
        let mut last_seen_at = vec![usize::MAX; self.nfa.states().len()];
        let (mut at, mut found, mut steps) = (input.start(), None, 0);
        while at <= text.len() && (found.is_none() || !threads.is_empty()) {
            if let (true, Some(prefilter)) = (threads.is_empty(), &self.prefilter) {
                let Some(candidate) = prefilter.find(text, (at..text.len()).into()) else { break };
                at = candidate.start;
            }
            threads.extend(found.is_none().then_some((self.nfa.start_anchored(), at)));
            let byte = text.get(at).copied();
            pending.extend(threads.drain(..).rev());
            while let Some((id, start)) = pending.pop() {
                steps += 1;
                if std::mem::replace(&mut last_seen_at[id], at) == at {
                    continue;
                }
                let mut advance = |to: Option<StateID>| next.extend(to.map(|to| (to, start)));
                match self.nfa.state(id) {
                    State::ByteRange { trans } => {
                        advance(byte.filter(|byte| trans.matches_byte(*byte)).map(|_| trans.next));
                    }
                    State::Sparse(all) => advance(byte.and_then(|byte| all.matches_byte(byte))),
                    State::Dense(all) => advance(byte.and_then(|byte| all.matches_byte(byte))),
                    State::Look { look, next } => {
                        let holds = self.nfa.look_matcher().matches(*look, text, at);
                        pending.extend(holds.then_some((*next, start)));
                    }
                    State::Union { alternates } => {
                        pending.extend(alternates.iter().rev().map(|to| (*to, start)));
                    }
                    State::BinaryUnion { alt1, alt2 } => {
                        pending.extend([(*alt2, start), (*alt1, start)]);
                    }
                    State::Capture { next, .. } => pending.push((*next, start)),
                    State::Fail => {}
                    State::Match { .. } if input.get_earliest() => return Ok(Some(start..at)),
                    State::Match { .. } => {
                        found = Some(start..at);
                        pending.clear();
                    }
                }
            }
            if steps > STEPS {
                steps = 0;
                check(cancel)?;
            }
            std::mem::swap(&mut threads, &mut next);
            at += 1;
        }
        Ok(found)
    }
}

pub(super) fn check(cancel: &CancellationToken) -> io::Result<()> {
    if cancel.is_cancelled() { Err(io::Error::other("the call was cancelled")) } else { Ok(()) }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};
    use regex_automata::meta;

    use super::*;

    const PARTS: &[&str] = &[
        "a", "b", "é", "ab", "a*", "b+?", "(a|ab)", "(?:|b)", "[^a]", ".{1,3}", "(?s:.*)", "^",
        "$", r"\b", r"\B", r"\n", "|", "(?:a*)*",
    ];

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn both_engines_find_what_the_library_finds(
            parts in prop::collection::vec(select(PARTS), 1..5),
            text in "[abé \n]{0,12}",
        ) {
            let hir = regex_syntax::parse(&format!("(?m){}", parts.concat())).unwrap();
            let config = meta::Config::new().utf8_empty(false);
            let library = meta::Builder::new().configure(config).build_from_hir(&hir).unwrap();
            let (long, cancel) = (Long::new(&hir).unwrap(), CancellationToken::new());
            for at in 0..=text.len() {
                let input = Input::new(&text).range(at..);
                let expected = library.find(input.clone()).map(|found| found.range());
                prop_assert_eq!(&long.find(&input, &cancel).unwrap(), &expected);
                prop_assert_eq!(&long.step(&input, &cancel).unwrap(), &expected);
                let end = long.end(&input.earliest(true), &cancel).unwrap();
                prop_assert_eq!(end.is_some(), expected.is_some());
            }
        }
    }

    #[test]
    fn a_cancelled_search_stops_within_a_line() {
        let hir = regex_syntax::parse("a[ab]{1000}c|b[ab]{900}[^ab]x").unwrap();
        let bit = |n: u32| n.wrapping_mul(n).wrapping_mul(0x9E37_79B9) >> 31;
        let mut line: Vec<_> = (0..20_000).map(|n| b'a' + bit(n) as u8).collect();
        line.extend([b'a'; 1001].iter().chain(b"c"));
        let cancel = CancellationToken::new();
        cancel.cancel();
        // It never comes to the match at the end.
        assert!(Long::new(&hir).unwrap().end(&Input::new(&line), &cancel).is_err());
    }
}
