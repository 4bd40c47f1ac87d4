use std::future::{pending, ready};

use helve_core::{Answer, Policy, Question};

use super::*;
use crate::fixtures::{code, only};

fn answering(call: Call, answer: Answer) -> Call {
    call.asker(move |_| ready(Ok(answer.clone())))
}

#[tokio::test(start_paused = true)]
async fn a_question_goes_to_the_user_of_the_wait() {
    let toolset = only(curious());
    let id = start(&toolset, answering(call("curious"), Answer::Later)).await;
    let later = toolset.call(answering(finish(&id), Answer::Later)).await;
    assert_eq!(code(&later), "input_required");
    assert_eq!(toolset.call(answering(finish(&id), Answer::Decline)).await.text(), "Decline");
    let id = start(&toolset, answering(call("curious"), Answer::Decline)).await;
    assert_eq!(code(&toolset.call(finish(&id)).await), "denied");
}

#[tokio::test(start_paused = true)]
async fn a_slow_call_is_not_handed_over_while_its_user_is_asked() {
    let toolset = Policy::new().ask(Effect::Read).apply(&only(slow()));
    let hesitant = call("slow").asker(|question: Question| async move {
        assert!(question.is_approval());
        sleep(secs(40)).await;
        Ok(Answer::Accept(json!({})))
    });
    let id = start(&toolset, hesitant).await;
    sleep(secs(60)).await;
    assert_eq!(toolset.call(finish(&id)).await.text(), "done");
}

#[tokio::test(start_paused = true)]
async fn an_open_question_crosses_a_hand_over_that_the_handler_asks_for() {
    let tool = define("t", Effect::Write).starts_jobs(true);
    let toolset = only(tool.handler(|(): (), ctx: Context| async move {
        let (answer, _) = tokio::join!(ctx.ask_json("Which?", json!({})), ctx.start_job());
        answer.map(|answer| format!("{answer:?}"))
    }));
    let id = start(&toolset, call("t").asker(|_| pending())).await;
    assert_eq!(toolset.call(answering(finish(&id), Answer::Decline)).await.text(), "Decline");
}

#[tokio::test(start_paused = true)]
async fn input_needs_approval_where_the_call_did() {
    let toolset = Policy::new().ask(Effect::Exec).apply(&only(echo()));
    let yes = |call| answering(call, Answer::Accept(json!({})));
    let id = start(&toolset, yes(call("echo"))).await;
    assert_eq!(code(&toolset.call(write(&id, "a")).await), "denied");
    assert_eq!(field(&toolset.call(yes(write(&id, "b"))).await, "output"), "b");
    assert_eq!(toolset.call(job("cancel", &id)).await.text(), "closed");
}

#[tokio::test(start_paused = true)]
async fn a_write_passes_the_layers_of_its_jobs_tool_after_a_merge() {
    use std::sync::{Arc, Mutex};

    use helve_core::Verdict;

    let heard = Arc::new(Mutex::new(Vec::new()));
    let log = heard.clone();
    let inner = Toolset::builder("inner").tool(echo()).approver(|ctx| async move {
        match ctx.arguments()["input"] == "weeds" {
            true => Verdict::Deny("no weeds".into()),
            false => Verdict::Pass,
        }
    });
    let inner = inner.observer(move |it| log.lock().unwrap().push(it.arguments()["input"].clone()));
    let other = echo().edit(|tool| tool.name("other"));
    let both = Toolset::builder("both").merge(&inner.build().unwrap()).tool(other).build().unwrap();
    let (guarded, free) = (start(&both, call("echo")).await, start(&both, call("other")).await);
    assert_eq!(code(&both.call(write(&guarded, "weeds")).await), "denied");
    assert_eq!(field(&both.call(write(&guarded, "kale")).await, "output"), "kale");
    assert_eq!(field(&both.call(write(&free, "weeds")).await, "output"), "weeds");
    assert_eq!(*heard.lock().unwrap(), ["weeds", "kale"]);
}
