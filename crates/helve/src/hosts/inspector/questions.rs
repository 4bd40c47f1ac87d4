//! The questions of the page's own calls that wait for an answer.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use helve_core::{Answer, Question, Value, json};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

use super::journal::Journal;

/// A page that has not asked for changes for this long is gone. A browser may let a hidden tab run
/// only once a minute.
const ABSENCE: Duration = Duration::from_mins(2);

pub(super) struct Questions {
    journal: Arc<Journal>,
    state: Mutex<State>,
}

struct State {
    last_id: u64,
    open: BTreeMap<u64, (Value, oneshot::Sender<Answer>)>,
    last_look: Instant,
}

/// Takes a question off the page, however its wait ends.
struct Withdrawal<'a>(&'a Questions, u64);

impl Questions {
    pub(super) fn new(journal: Arc<Journal>) -> Self {
        let state = State { last_id: 0, open: BTreeMap::new(), last_look: Instant::now() };
        Self { journal, state: Mutex::new(state) }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Notes that a page is there.
    pub(super) fn attend(&self) {
        self.lock().last_look = Instant::now();
    }

    pub(super) fn open(&self) -> Vec<Value> {
        self.lock().open.values().map(|(shown, _)| shown.clone()).collect()
    }

    /// Whether the question was still open.
    pub(super) fn answer(&self, id: u64, answer: Answer) -> bool {
        self.lock().open.remove(&id).is_some_and(|(_, asker)| asker.send(answer).is_ok())
    }

    pub(super) async fn ask(&self, call: u64, question: &Question) -> Answer {
        let (Some(mut shown), Some(entry)) = (shown(question), self.journal.get(call)) else {
            return Answer::Nobody;
        };
        let (asker, mut answered) = oneshot::channel();
        let _withdrawal = {
            let mut state = self.lock();
            state.last_id += 1;
            let id = state.last_id;
            (shown["id"], shown["call"], shown["name"]) =
                (id.into(), call.into(), entry.row.name.into());
            state.open.insert(id, (shown, asker));
            Withdrawal(self, id)
        };
        self.journal.touch();
        loop {
            let deadline = self.lock().last_look + ABSENCE;
            if deadline <= Instant::now() {
                return Answer::Cancel;
            }
            tokio::select! {
                answer = &mut answered => return answer.unwrap_or(Answer::Cancel),
                () = sleep_until(deadline) => {}
            }
        }
    }
}

impl Drop for Withdrawal<'_> {
    fn drop(&mut self) {
        self.0.lock().open.remove(&self.1);
        self.0.journal.touch();
    }
}

/// A question as the page takes it, unless only another host could answer it.
pub(super) fn shown(question: &Question) -> Option<Value> {
    question.__payload().is_none().then(|| {
        json!({"message": question.message(), "approval": question.is_approval(),
            "schema": question.schema()})
    })
}

#[cfg(test)]
mod tests {
    use helve_core::{__private::Masker, Toolset};

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_question_is_dismissed_once_no_page_looks() {
        let journal = Arc::new(Journal::default());
        let masker = Masker::of(&Toolset::builder("shed").build().unwrap());
        let call = journal.begin("fell", "inspector", masker);
        let (questions, start) = (Questions::new(journal), Instant::now());
        let question = Question::new("Sure?", json!({}));
        let look = async {
            tokio::time::sleep(ABSENCE / 2).await;
            questions.attend();
            questions.open().len()
        };
        assert_eq!(tokio::join!(questions.ask(call.id, &question), look), (Answer::Cancel, 1));
        assert_eq!((start.elapsed(), questions.open().len()), (ABSENCE * 3 / 2, 0));
    }
}
