//! BM25F: BM25 over several fields, each with its own weight and its own usual length.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    ops::Bound,
};

use super::words;
use crate::sort::sort_by_key;

/// How much of a query is read. With the two bounds below, it bounds the work of one search.
pub(crate) const QUERY_CHARS: usize = 1_000;
const QUERY_WORDS: usize = 32;
/// How many longer words one word of a query may be the start of.
const COMPLETIONS: usize = 16;

/// Of the name, the title, the description, the parameters' names and choices, and their
/// descriptions.
const WEIGHTS: [f32; FIELDS] = [3.0, 1.5, 1.0, 0.7, 0.5];
const FIELDS: usize = 5;
/// BM25's `k1`: how soon more of one word stops counting.
const SATURATION: f32 = 2.0;
/// BM25's `b`: how far a long field is marked down.
const LENGTH_PENALTY: f32 = 0.75;
/// What a guess at a word (a synonym, a completion, initials) is worth beside the word itself.
const GUESS: f32 = 0.7;
/// The worth of the verbs that a question implies. They are common, and would count for little.
const IMPLIED: f32 = 1.5;

/// A tool's texts, in the order of [`WEIGHTS`].
pub(crate) type Document<'a> = [Vec<&'a str>; FIELDS];
/// A tool's place in its toolset, and how strongly it has a term.
type Posting = (usize, f32);

pub(crate) struct Index {
    names: Vec<String>,
    /// The tools by name, less case and separators.
    spellings: HashMap<String, Vec<usize>>,
    terms: BTreeMap<String, Vec<Posting>>,
    /// By their initials, the two words that most often follow each other in names.
    initials: HashMap<String, [String; 2]>,
}

impl Index {
    pub(crate) fn new(tools: Vec<Document<'_>>) -> Self {
        let names: Vec<_> = tools.iter().map(|[name, ..]| name.concat()).collect();
        let mut spellings = HashMap::<_, Vec<_>>::new();
        for (place, name) in names.iter().enumerate() {
            spellings.entry(spelling(name)).or_default().push(place);
        }
        Self { terms: terms(tools), initials: initials(&names), spellings, names }
    }

    /// The places of the tools that the query names, and each tool's score: 0 where nothing matches.
    pub(crate) fn score(&self, query: &str) -> (Vec<usize>, Vec<f32>) {
        let query = query.char_indices().nth(QUERY_CHARS).map_or(query, |(end, _)| &query[..end]);
        let mut scores = vec![0.0_f32; self.names.len()];
        let mut best = scores.clone();
        for readings in self.read(query) {
            // A word counts once for a tool, in whichever reading suits that tool best.
            for (postings, worth) in readings {
                let (all, having) = (self.names.len() as f32, postings.len() as f32);
                let rarity = ((all - having + 0.5) / (having + 0.5)).ln_1p();
                for &(place, strength) in postings {
                    best[place] = best[place].max(worth * rarity * strength);
                }
            }
            scores.iter_mut().zip(&mut best).for_each(|(sum, best)| *sum += std::mem::take(best));
        }
        (self.named(query), scores)
    }

    /// The tools that the query names: as a whole, or with a word such as `read_file`. A plain word
    /// in a sentence is not taken for a name.
    fn named(&self, query: &str) -> Vec<usize> {
        let parts = query.split(|c: char| !(c.is_alphanumeric() || "_-.".contains(c)));
        let compounds = parts.filter(|part| words::split(part).nth(1).is_some());
        let mut named = Vec::new();
        for name in [query.trim()].into_iter().chain(compounds.take(QUERY_WORDS)) {
            let mut places = self.spellings.get(&spelling(name)).cloned().unwrap_or_default();
            sort_by_key(&mut places, |place| self.names[*place] != name);
            named.extend(places);
        }
        let mut seen = HashSet::new();
        named.retain(|place| seen.insert(*place));
        named
    }

    /// For each word of the query, the terms that it may mean and the worth of each.
    fn read(&self, query: &str) -> Vec<Vec<(&[Posting], f32)>> {
        let mut asked: Vec<_> = words::split(query).collect();
        let implied = words::implied_verbs(&asked);
        if !asked.iter().all(|word| words::is_filler(word)) {
            asked.retain(|word| !words::is_filler(word));
        }
        let mut seen = HashSet::new();
        asked.retain(|word| seen.insert(words::stem(word)));
        let term = |word: &str, worth| Some((&**self.terms.get(&words::stem(word))?, worth));
        let mut read = Vec::new();
        for word in asked.iter().take(QUERY_WORDS) {
            let mut readings: Vec<_> = term(word, 1.0).into_iter().collect();
            readings.extend(words::synonyms(word).filter_map(|verb| term(verb, GUESS)));
            readings.extend(self.completions(&words::stem(word)).map(|found| (found, GUESS)));
            let singular = word.strip_suffix('s').filter(|_| word.len() == 3).unwrap_or(word);
            if let Some([first, second]) = self.initials.get(singular) {
                readings.extend(term(first, GUESS));
                read.push(term(second, GUESS).into_iter().collect());
            }
            read.push(readings);
        }
        if read.iter().any(|readings| !readings.is_empty()) {
            read.push(implied.iter().filter_map(|verb| term(verb, IMPLIED)).collect());
        }
        read
    }

    /// The terms that start with `stem`, as `configur` does with `config`.
    fn completions(&self, stem: &str) -> impl Iterator<Item = &[Posting]> {
        let later = self.terms.range::<str, _>((Bound::Excluded(stem), Bound::Unbounded));
        let longer = later.take_while(move |(term, _)| stem.len() >= 3 && term.starts_with(stem));
        longer.take(COMPLETIONS).map(|(_, postings)| &**postings)
    }
}

fn spelling(name: &str) -> String {
    words::split(name).collect()
}

fn terms(tools: Vec<Document<'_>>) -> BTreeMap<String, Vec<Posting>> {
    // Words and their stems are numbered, so that each word is stemmed once.
    let (mut by_word, mut by_stem) = (HashMap::new(), BTreeMap::new());
    let mut number = |word: String| {
        *by_word.entry(word).or_insert_with_key(|word: &String| {
            let next = by_stem.len();
            *by_stem.entry(words::stem(word)).or_insert(next)
        })
    };
    let documents: Vec<[Vec<usize>; FIELDS]> = tools
        .into_iter()
        .map(|tool| {
            tool.map(|texts| texts.into_iter().flat_map(words::split).map(&mut number).collect())
        })
        .collect();
    let usual: [f32; FIELDS] = std::array::from_fn(|field| {
        let lengths = documents.iter().map(|fields| fields[field].len()).filter(|n| *n > 0);
        lengths.clone().sum::<usize>() as f32 / lengths.count().max(1) as f32
    });
    let mut postings = vec![Vec::<Posting>::new(); by_stem.len()];
    for (place, fields) in documents.iter().enumerate() {
        for ((terms, weight), usual) in fields.iter().zip(WEIGHTS).zip(usual) {
            let each = weight / (1.0 + LENGTH_PENALTY * (terms.len() as f32 / usual - 1.0));
            for &term in terms {
                match postings[term].last_mut() {
                    Some((last, frequency)) if *last == place => *frequency += each,
                    _ => postings[term].push((place, each)),
                }
            }
        }
    }
    for (_, frequency) in postings.iter_mut().flatten() {
        *frequency /= *frequency + SATURATION;
    }
    by_stem.into_iter().map(|(stem, term)| (stem, std::mem::take(&mut postings[term]))).collect()
}

/// People shorten a compound that a toolset is full of to its initials: `vm` for `virtual_machine`.
fn initials(names: &[String]) -> HashMap<String, [String; 2]> {
    let mut counts = BTreeMap::<_, usize>::new();
    for name in names {
        let words: Vec<_> = words::split(name).collect();
        for pair in words.windows(2).filter(|pair| pair.iter().all(|word| words::is_topic(word))) {
            *counts.entry([pair[0].clone(), pair[1].clone()]).or_default() += 1;
        }
    }
    let mut pairs: Vec<_> = counts.into_iter().filter(|(_, count)| *count > 1).collect();
    // The commonest comes last, and so stays.
    sort_by_key(&mut pairs, |(_, count)| *count);
    let letters = |pair: &[String; 2]| pair.iter().filter_map(|word| word.chars().next()).collect();
    pairs.into_iter().map(|(pair, _)| (letters(&pair), pair)).collect()
}
