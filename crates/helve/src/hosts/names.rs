//! Tool names for a host whose grammar is narrower than MCP's.
//!
//! A name that fits stays. One that fits after a swap of one character, which can be undone, is
//! swapped. Any other is respelled and tagged with a hash of itself. So a tool's name on a host
//! depends on no other tool, unless that one has the very name that it would have been given.

use std::collections::{BTreeSet, HashMap};

use sha2::{Digest, Sha256};

/// What a host accepts as a tool's name.
pub(crate) struct Grammar {
    /// Whether the characters of a name, and their order, are legal.
    pub(crate) accepts: fn(&str) -> bool,
    /// The most bytes in a name.
    pub(crate) max_len: usize,
    /// A character that the host lacks, and the one that stands for it.
    pub(crate) swap: (char, char),
    /// An ASCII spelling of any name, every start of which is legal with the stand-in and hex
    /// digits after it. It may lose detail.
    pub(crate) respell: fn(&str) -> String,
}

impl Grammar {
    fn fits(&self, name: &str) -> bool {
        name.len() <= self.max_len && (self.accepts)(name)
    }

    fn swapped(&self, name: &str) -> Option<String> {
        let (lacking, stand_in) = self.swap;
        let swapped = name.replace(lacking, stand_in.encode_utf8(&mut [0; 4]));
        (!name.contains(stand_in) && self.fits(&swapped)).then_some(swapped)
    }

    fn tagged(&self, name: &str, attempt: u32) -> String {
        let hash = Sha256::new().chain_update(name).chain_update(attempt.to_be_bytes()).finalize();
        let number = u32::from_be_bytes([hash[0], hash[1], hash[2], hash[3]]);
        let tag = format!("{}{number:08x}", self.swap.1);
        let room = self.max_len.saturating_sub(tag.len());
        (self.respell)(name).chars().take(room).chain(tag.chars()).collect()
    }
}

/// The names of one set of tools on one host, both ways. Only those that differ are held.
#[derive(Debug, Default)]
pub(crate) struct Names {
    on_host: HashMap<String, String>,
    own: HashMap<String, String>,
}

impl Names {
    /// The order of `names` does not matter, and neither do repeats.
    pub(crate) fn new<'a>(grammar: &Grammar, names: impl IntoIterator<Item = &'a str>) -> Self {
        let (kept, unfit): (BTreeSet<_>, BTreeSet<_>) =
            names.into_iter().partition(|name| grammar.fits(name));
        let mut table = Self::default();
        for name in unfit {
            let tagged = (0..).map(|attempt| grammar.tagged(name, attempt));
            let is_free = |new: &String| !kept.contains(&**new) && !table.own.contains_key(new);
            if let Some(new) = grammar.swapped(name).into_iter().chain(tagged).find(is_free) {
                table.own.insert(new.clone(), name.to_owned());
                table.on_host.insert(name.to_owned(), new);
            }
        }
        table
    }

    /// What the host calls a tool.
    pub(crate) fn on_host<'a>(&'a self, own: &'a str) -> &'a str {
        self.on_host.get(own).map_or(own, String::as_str)
    }

    /// The tool that the host means. Any other name passes as it is, for the pipeline to judge:
    /// its errors and suggestions use tools' own names, so those must work too.
    pub(crate) fn own<'a>(&'a self, on_host: &'a str) -> &'a str {
        self.own.get(on_host).map_or(on_host, String::as_str)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const SHORT: Grammar = Grammar {
        accepts: |name| {
            name.bytes()
                .all(|byte| byte.is_ascii_lowercase() || byte == b'_' || byte.is_ascii_digit())
        },
        max_len: 12,
        swap: ('.', '_'),
        respell: |name| name.to_ascii_lowercase().replace('.', "_"),
    };

    #[test]
    fn a_name_yields_only_to_the_tool_that_has_it() {
        let alone = Names::new(&SHORT, ["a.b", "A.b", "a.b_c"]);
        assert_eq!(alone.on_host("a.b"), "a_b");
        let tagged = alone.on_host("A.b");
        assert_eq!(Names::new(&SHORT, ["A.b"]).on_host("A.b"), tagged);

        let crowded = Names::new(&SHORT, ["a.b", "A.b", "a_b", tagged]);
        assert_eq!((crowded.own("a_b"), crowded.own(tagged)), ("a_b", tagged));
        assert_eq!(crowded.own(crowded.on_host("a.b")), "a.b");
        assert_eq!(crowded.own(crowded.on_host("A.b")), "A.b");
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(5), ..ProptestConfig::default() })]

        #[test]
        fn names_are_legal_reversible_and_blind_to_order(
            names in prop::collection::vec("[aA._]{1,3}(long_long_long)?", 0..30),
        ) {
            let table = Names::new(&SHORT, names.iter().map(String::as_str));
            let reversed = Names::new(&SHORT, names.iter().rev().map(String::as_str));
            for name in &names {
                let new = table.on_host(name);
                prop_assert!(SHORT.fits(new), "{new}");
                prop_assert_eq!(table.own(new), name);
                prop_assert_eq!(reversed.on_host(name), new);
            }
        }
    }
}
