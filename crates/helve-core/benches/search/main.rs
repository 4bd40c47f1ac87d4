//! How well and how fast `Toolset::search` finds a tool: `cargo bench -p helve-core --bench search`.
//!
//! `-- --shares` leaves out the times. `-- --misses` lists the misses of the tuning half.

#![allow(clippy::unwrap_used, reason = "a failed unwrap is a failed benchmark")]

mod github;

use std::{
    hint::black_box,
    sync::Arc,
    time::{Duration, Instant},
};

use helve_core::{Embedder, Embedding, Policy, Tool, Toolset, Value};

/// What a person asked for, and the tools that would serve.
type Request = (&'static str, Vec<&'static str>);

fn main() {
    let flag = |name| std::env::args().any(|arg| arg == name);
    // `cargo test --all-targets` runs this too, without the flag.
    let Some(tools) = flag("--bench").then(github::tools).flatten() else { return };
    let lines = include_str!("requests.tsv").lines().filter(|line| !line.starts_with('#'));
    let requests: Vec<Request> = lines
        .map(|line| line.split_once('\t').unwrap())
        .map(|(request, wanted)| (request, wanted.split(' ').collect()))
        .collect();
    let toolset = Toolset::builder("github").tools(tools.clone()).build().unwrap();
    for name in requests.iter().flat_map(|(_, wanted)| wanted) {
        assert!(toolset.get(name).is_some(), "requests.tsv names {name}, which is no tool");
    }

    let bytes = |toolset: &Toolset| {
        toolset.listing(None).map(Tool::definition).collect::<Value>().to_string().len()
    };
    let deferred = Policy::new().defer("*").unwrap().apply(&toolset);
    println!("listing: {} bytes; with every tool deferred, {}", bytes(&toolset), bytes(&deferred));
    let half = |start| requests.iter().skip(start).step_by(2).collect::<Vec<_>>();
    shares("tuning", &toolset, &half(0), flag("--misses"));
    if flag("--misses") {
        return;
    }
    shares("held out", &toolset, &half(1), false);
    if !flag("--shares") {
        [1_000, 10_000].into_iter().for_each(|count| times(&tools, count, &requests));
    }
}

fn shares(half: &str, toolset: &Toolset, requests: &[&Request], show_misses: bool) {
    let (mut first, mut top_five) = (0, 0);
    for (request, wanted) in requests {
        let found: Vec<_> = toolset.search(request, None).take(5).map(Tool::name).collect();
        match found.iter().position(|name| wanted.contains(name)) {
            Some(place) => (first, top_five) = (first + usize::from(place == 0), top_five + 1),
            None if show_misses => println!("  {request:?} wants {wanted:?}, found {found:?}"),
            None => {}
        }
    }
    let share =
        |hits: usize| format!("{hits} ({:.1}%)", 100.0 * hits as f64 / requests.len() as f64);
    let (count, top_five, first) = (requests.len(), share(top_five), share(first));
    println!("{half}: of {count} model-labelled requests, top five {top_five}, first {first}");
}

/// Copies of the tools under numbered prefixes, so a query matches the same share at every size.
fn times(tools: &[Tool], count: usize, requests: &[Request]) {
    let copies = tools.iter().cycle().take(count).enumerate().map(|(place, tool)| {
        tool.edit(|edit| edit.name(format!("s{}_{}", place / tools.len(), tool.name())))
    });
    let toolset = Toolset::builder("many").tools(copies).build().unwrap();
    let search = |query: &str| toolset.search(query, None).take(5).count();
    // The peer: what a filter with no index and no ranking costs.
    let scan = |query: &str| {
        let matches = |tool: &&Tool| {
            let text = format!("{} {}", tool.name(), tool.description()).to_lowercase();
            query.split(' ').all(|word| text.contains(word))
        };
        toolset.tools().filter(matches).count()
    };
    let first = time(|| search("file"));
    let spread = |run: &dyn Fn(&str) -> usize| {
        let mut times: Vec<_> = requests.iter().map(|(query, _)| time(|| run(query))).collect();
        times.sort();
        (times[times.len() / 2], times[times.len() - 1])
    };
    let ((median, worst), (scanned, _)) = (spread(&search), spread(&scan));
    println!(
        "{count} tools: first search, with the index, {first:.1?}; then median {median:.1?}, worst {worst:.1?}; {:.2} of a substring scan's {scanned:.1?}",
        median.as_secs_f64() / scanned.as_secs_f64()
    );
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    for dimensions in [384, 1_536] {
        let toolset =
            Policy::new().__one_shot_embedder(Arc::new(Noise(dimensions))).apply(&toolset);
        let search = |query: &str| {
            let found = runtime.block_on(toolset.search_by_meaning(query, None));
            assert_eq!(found.warning(), None);
            found.take(5).count()
        };
        search("file");
        let (median, worst) = spread(&search);
        println!("  with meaning, {dimensions} dimensions: median {median:.1?}, worst {worst:.1?}");
    }
}

/// Stands for an endpoint that takes no time: this many numbers, seeded by the text.
struct Noise(usize);

impl Embedder for Noise {
    fn embed<'a>(&'a self, texts: &'a [String]) -> Embedding<'a> {
        let step = |state: u32, add: u8| state.wrapping_mul(1_664_525).wrapping_add(add.into());
        let vector = |text: &String| {
            let seed = text.bytes().fold(0, step);
            let states = std::iter::successors(Some(seed), |state| Some(step(*state, 1)));
            states.take(self.0).map(|state| state.cast_signed() as f32).collect()
        };
        Box::pin(std::future::ready(Ok(texts.iter().map(vector).collect())))
    }
}

fn time(run: impl FnOnce() -> usize) -> Duration {
    let began = Instant::now();
    black_box(run());
    began.elapsed()
}
