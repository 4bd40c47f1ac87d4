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
async fn an_approval_that_is_pending_crosses_the_hand_over() {
    let toolset = Policy::new().ask(Effect::Read).apply(&only(slow()));
    let id = start(&toolset, call("slow").asker(|_| pending())).await;
    assert_eq!(toolset.call(list()).await.text(), format!("{id} slow input_required"));
    let wait = finish(&id).asker(|question: Question| {
        assert!(question.is_approval() && question.message().starts_with("Allow slow"));
        ready(Ok(Answer::Accept(json!({}))))
    });
    toolset.call(wait).await;
    assert_eq!(toolset.call(finish(&id)).await.text(), "done");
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
