use std::{
    collections::BTreeMap,
    future::{pending, ready},
    ops::RangeInclusive,
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
    time::SystemTime,
};

use helve_core::{
    __private::{Addition, JOB_LEASE, JobOwner, Store, StoreReply},
    Answer, Caller, Content, Policy, Ran, serde_json,
};
use tokio::time::Instant;

use super::*;
use crate::fixtures::code;

type Entries = BTreeMap<String, (String, Instant)>;

/// One replica's way to a store that keeps the paused time. While it is cut, nothing is answered.
#[derive(Default)]
struct Link {
    entries: Arc<Mutex<Entries>>,
    is_cut: AtomicBool,
}

fn entry(value: impl ToString, expires: SystemTime) -> (String, Instant) {
    (value.to_string(), Instant::now() + expires.duration_since(SystemTime::now()).unwrap())
}

impl Link {
    fn with<T: Send + 'static>(&self, act: impl FnOnce(&mut Entries) -> T) -> StoreReply<T> {
        if self.is_cut.load(SeqCst) {
            return Box::pin(pending());
        }
        let mut entries = self.entries.lock().unwrap();
        entries.retain(|_, (_, expires)| *expires > Instant::now());
        Box::pin(ready(Ok(act(&mut entries))))
    }
}

impl Store for Link {
    fn get(&self, key: &str) -> StoreReply<Option<String>> {
        self.with(|all| all.get(key).map(|(value, _)| value.clone()))
    }

    fn put_if_new(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<bool> {
        self.with(|all| {
            !all.contains_key(key) && all.insert(key.into(), entry(value, expires)).is_none()
        })
    }

    fn put(&self, key: &str, value: &str, expires: SystemTime) -> StoreReply<()> {
        self.with(|all| drop(all.insert(key.into(), entry(value, expires))))
    }

    fn add(
        &self,
        key: &str,
        amount: i64,
        bounds: RangeInclusive<i64>,
        expires: SystemTime,
    ) -> StoreReply<Addition> {
        self.with(|all| {
            let held = all.get(key).map_or(i64::MIN, |(value, _)| value.parse().unwrap());
            all.insert(key.into(), entry(held.max(*bounds.start()) + amount, expires));
            Addition::Made
        })
    }

    fn take(&self, key: &str) -> StoreReply<Option<String>> {
        self.with(|all| all.remove(key).map(|(value, _)| value))
    }

    fn remove(&self, key: &str) -> StoreReply<()> {
        self.with(|all| drop(all.remove(key)))
    }
}

fn replicas() -> [(Toolset, Arc<Link>); 2] {
    let entries = Arc::<Mutex<Entries>>::default();
    let blocks = define("blocks", Effect::Read).background_after(Duration::ZERO);
    let blocks = blocks.handler(|(): (), _| async {
        Outcome::from_content([Content::text("a"), Content::text("b")]).with_data(Value::Null)
    });
    [(); 2].map(|()| {
        let link = Arc::new(Link { entries: entries.clone(), ..Link::default() });
        let tools = Toolset::builder("t").tools([slow(), echo(), curious(), blocks.clone()]);
        (Policy::new().store(link.clone()).apply(&tools.build().unwrap()), link)
    })
}

fn ann(call: Call) -> Call {
    call.caller(Caller::new("ann"))
}

#[tokio::test(start_paused = true)]
async fn any_replica_reads_lists_writes_and_cancels() {
    let [(one, _), (other, _)] = replicas();
    let id = start(&one, ann(call("echo"))).await;
    assert_eq!(other.call(ann(list())).await.text(), format!("{id} echo working"));
    assert_eq!(code(&other.call(job("wait", &id)).await), "not_found");
    for (replica, text) in [(&other, "a"), (&one, "b"), (&other, "c")] {
        assert_eq!(field(&replica.call(ann(write(&id, text))).await, "output"), text);
    }
    let id = start(&one, call("slow")).await;
    assert_eq!(code(&other.call(job("cancel", &id)).await), "aborted");
    let id = start(&one, call("blocks")).await;
    assert_eq!(other.call(finish(&id)).await, one.call(call("blocks").jobs(false)).await);
}

#[tokio::test(start_paused = true)]
async fn an_answered_question_is_gone_on_every_replica_at_once() {
    let [(one, _), (other, _)] = replicas();
    let owner = JobOwner::new(None, None);
    let id = start(&one, call("curious").asker(|_| pending())).await;
    sleep(secs(60)).await;
    let state = other.job_state(&owner, &id).await.unwrap().unwrap();
    let [(key, question)] = &state.questions[..] else { panic!("{state:?}") };
    assert_eq!((question.message(), question.is_replayable()), ("Which?", false));
    other.answer_job(&owner, &id, key, Answer::Decline).await.unwrap();
    for replica in [&other, &one] {
        assert!(replica.job_state(&owner, &id).await.unwrap().unwrap().questions.is_empty());
    }
    assert_eq!(other.call(finish(&id)).await.text(), "Decline");
}

#[tokio::test(start_paused = true)]
async fn a_silent_replicas_job_has_failed_and_its_result_is_not_lost() {
    let [(one, link), (other, _)] = replicas();
    let id = start(&one, call("slow")).await;
    sleep(JOB_LEASE * 3).await;
    assert_eq!(field(&other.call(job("wait", &id)).await, "status"), "working");
    link.is_cut.store(true, SeqCst);
    let lost = other.call(job("wait", &id)).await;
    assert_eq!((code(&lost), lost.error().unwrap().ran()), ("unavailable", Ran::Maybe));
    assert_eq!(one.call(finish(&id)).await.text(), "done");
    link.is_cut.store(false, SeqCst);
    sleep(JOB_LEASE).await;
    assert_eq!(other.call(finish(&id)).await.text(), "done");
}

#[tokio::test(start_paused = true)]
async fn with_the_store_down_no_job_starts_and_nothing_hangs() {
    let [(one, link), (other, _)] = replicas();
    let id = start(&other, ann(call("echo"))).await;
    link.is_cut.store(true, SeqCst);
    for call in [call("echo"), job("wait", &id), job("cancel", &id), list()] {
        let outcome = one.call(ann(call)).await;
        assert_eq!(code(&outcome), "unavailable");
        assert!(outcome.text().contains("the store failed"), "{outcome:?}");
    }
    assert_eq!(one.call(call("slow")).await.text(), "done");
    link.is_cut.store(false, SeqCst);
    link.entries.lock().unwrap().clear();
    sleep(JOB_LEASE).await;
    assert_eq!(one.call(ann(list())).await.text(), format!("{id} echo working"));
}

#[tokio::test(start_paused = true)]
async fn stored_jobs_of_version_one_are_read() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../stored/v1/job.json");
    let sample: BTreeMap<String, Value> =
        serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let [(toolset, link), _] = replicas();
    for (key, value) in sample {
        link.put(&key, &value.to_string(), SystemTime::now() + secs(60)).await.unwrap();
    }
    let [first, second] = [0, 1].map(|n| format!("job_{n:032}"));
    let lines = format!("{first} slow completed\n{second} echo working");
    assert_eq!(toolset.call(ann(list())).await.text(), lines);
    assert_eq!(toolset.call(ann(finish(&first))).await.text(), "done");
    assert_eq!(field(&toolset.call(ann(finish(&second))).await, "output"), "two\n");
}
