//! Search by meaning, with an embedder that knows three topics.

use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use helve_core::{
    Call, Effect, Embedder, Embedding, Policy, Tool, ToolError, Toolset, Value, json, schema,
};

const TOPICS: [&str; 3] = ["weather umbrella", "invoice money", "song music"];

type Twist = fn(&mut Vec<Vec<f32>>);

#[derive(Default)]
struct Model(Mutex<Script>);

#[derive(Default)]
struct Script {
    requests: Vec<Vec<String>>,
    delay: Duration,
    is_down: bool,
    twist: Option<Twist>,
}

impl Model {
    fn set(&self, change: impl FnOnce(&mut Script)) {
        change(&mut self.0.lock().unwrap());
    }

    /// The tools' texts that were sent since this was last asked.
    fn embedded(&self) -> Vec<String> {
        let texts = std::mem::take(&mut self.0.lock().unwrap().requests).into_iter().flatten();
        texts.filter(|text| text.contains(':')).collect()
    }
}

impl Embedder for Model {
    fn embed<'a>(&'a self, texts: &'a [String]) -> Embedding<'a> {
        let mut script = self.0.lock().unwrap();
        script.requests.push(texts.to_vec());
        let vector = |text: &String| {
            let topics = TOPICS.map(|topic| topic.split(' ').any(|word| text.contains(word)));
            topics.into_iter().map(f32::from).chain([0.1]).collect()
        };
        let mut vectors = texts.iter().map(vector).collect();
        script.twist.inspect(|twist| twist(&mut vectors));
        let (delay, is_down) = (script.delay, script.is_down);
        Box::pin(async move {
            tokio::time::sleep(delay).await;
            if is_down { Err(ToolError::new("failed", "it is down.")) } else { Ok(vectors) }
        })
    }
}

fn tools(more: impl IntoIterator<Item = (String, String)>) -> Toolset {
    let own = [("bill", "Send an invoice."), ("play_it", "Play a song."), ("sky", "The weather.")];
    let all = own.into_iter().map(|(name, about)| (name.into(), about.into())).chain(more);
    let tool = |(name, about): (String, String)| {
        Tool::builder(name, Effect::Read)
            .description(about)
            .input(schema::imported(json!({"type": "object"})))
            .handler(|_: Value, _| async { "" })
    };
    Toolset::builder("topics").tools(all.map(tool)).build().unwrap()
}

fn set_up() -> (Arc<Model>, Policy, Toolset) {
    let model = Arc::new(Model::default());
    let policy = Policy::new().defer("*").unwrap().embedder(model.clone());
    let toolset = policy.apply(&tools([]));
    (model, policy, toolset)
}

/// The names that are found, and any warning.
async fn find(toolset: &Toolset, query: &str) -> String {
    let found = toolset.search_by_meaning(query, None).await;
    let warning = found.warning().map(str::to_owned);
    found.map(Tool::name).chain(warning.as_deref()).collect::<Vec<_>>().join(" ")
}

async fn wait_out_the_pause() {
    tokio::time::advance(Duration::from_secs(10)).await;
}

#[tokio::test(start_paused = true)]
async fn meaning_finds_what_shares_no_word_and_a_named_tool_still_leads() {
    let (_, _, toolset) = set_up();
    assert_eq!(toolset.search("umbrella", None).count(), 0);
    assert_eq!(find(&toolset, "umbrella").await, "sky");
    let merged = Toolset::builder("outer").merge(&toolset).build().unwrap();
    assert_eq!(find(&merged, "umbrella").await, "sky");
    assert_eq!(find(&toolset, "play_it: the weather, umbrella").await, "play_it sky");
    assert_eq!(find(&toolset.filter(|_| false), "umbrella").await, "");
    assert_eq!(find(&toolset.filter(|tool| tool.name() == "sky"), "umbrella").await, "sky");
}

#[tokio::test(start_paused = true)]
async fn keywords_answer_while_the_embedder_is_down_or_slow_and_it_recovers() {
    let (model, _, toolset) = set_up();
    model.set(|script| script.is_down = true);
    let text =
        toolset.call(Call::new("tool_search", json!({"query": "song"}))).await.text().to_owned();
    assert!(text.starts_with(r#"{"name":"play_it""#), "{text}");
    assert!(text.ends_with("}\nSearched by keywords only: it is down."), "{text}");
    find(&toolset, "song").await;
    model.set(|script| assert_eq!(script.requests.len(), 1));

    model.set(|script| *script = Script { delay: Duration::from_secs(50), ..Script::default() });
    wait_out_the_pause().await;
    let slow = "play_it Searched by keywords only: the embedder is slow to answer.";
    assert_eq!(find(&toolset, "song").await, slow);

    model.set(|script| script.delay = Duration::ZERO);
    wait_out_the_pause().await;
    assert_eq!(find(&toolset, "music").await, "play_it");
}

#[tokio::test(start_paused = true)]
async fn many_tools_are_embedded_in_bounded_batches_which_only_a_one_shot_waits_for() {
    let (model, policy, _) = set_up();
    model.set(|script| script.delay = Duration::from_secs(2));
    let many = tools((0..100).map(|n| (format!("t{n}"), "é".repeat(900))));
    let toolset = policy.apply(&many);
    let early = "Searched by keywords only: the tools are still being embedded.";
    assert_eq!(find(&toolset, "music").await, early);
    tokio::time::sleep(Duration::from_secs(60)).await;
    assert_eq!(find(&toolset, "music").await, "play_it");
    let fits = |texts: &Vec<String>| texts.len() <= 32 && texts.iter().all(|it| it.len() <= 500);
    model.set(|script| assert!(script.requests.iter().all(fits)));
    assert_eq!(model.embedded().len(), 103);

    let toolset = Policy::new().__one_shot_embedder(model).apply(&many);
    assert_eq!(find(&toolset, "music").await, "play_it");
}

#[tokio::test(start_paused = true)]
async fn a_reload_embeds_what_changed_and_another_model_everything() {
    let (model, policy, toolset) = set_up();
    find(&toolset, "money").await;
    assert_eq!(model.embedded().len(), 3);
    drop(toolset);
    let toolset = policy.apply(&tools([("getTime".into(), "The\nclock.".into())]));
    assert_eq!(find(&toolset, "money").await, "bill");
    assert_eq!(model.embedded(), ["get time: The clock."]);

    let reversed: Twist = |vectors| vectors.iter_mut().for_each(|vector| vector.reverse());
    let longer: Twist = |vectors| vectors.iter_mut().for_each(|vector| vector.push(0.0));
    for twist in [reversed, longer] {
        model.set(|script| script.twist = Some(twist));
        assert_eq!(find(&toolset, "money").await, "bill");
        assert_eq!(model.embedded().len(), 4);
    }
}

#[tokio::test(start_paused = true)]
async fn bad_vectors_are_named_and_never_used() {
    let cases: [(Twist, &str); 6] = [
        (|vectors| vectors.truncate(1), "1 vectors for 2 texts"),
        (|vectors| vectors[1].push(1.0), "different lengths"),
        (|vectors| vectors[1][0] = f32::NAN, "not finite"),
        (|vectors| vectors.fill(Vec::new()), "0 dimensions"),
        (|vectors| vectors.fill(vec![1.0; 8_193]), "8193 dimensions"),
        (|vectors| vectors.fill(vec![0.0; 4]), "zeros"),
    ];
    for (twist, flaw) in cases {
        let (model, _, toolset) = set_up();
        model.set(|script| script.twist = Some(twist));
        let found = find(&toolset, "song").await;
        assert!(found.starts_with("play_it Searched by") && found.contains(flaw), "{found}");
    }
}

#[test]
fn a_question_prefers_a_tool_that_reads() {
    let named = |name: &str| (name.to_owned(), "Teams.".to_owned());
    let toolset = tools(["delete_teams", "list_teams"].map(named));
    let first = |query| toolset.search(query, None).next().map(Tool::name);
    assert_eq!(first("which teams am I in"), Some("list_teams"));
    assert_eq!(first("which tool can remove teams"), Some("delete_teams"));
    assert_eq!(first("which zebra"), None);
}
