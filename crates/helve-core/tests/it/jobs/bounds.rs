use helve_core::{Caller, Limits, Policy, Ran};

use super::*;
use crate::fixtures::{code, only};

fn limited(change: impl FnOnce(&mut Limits)) -> Toolset {
    Toolset::builder("t").tools([slow(), echo()]).limits(change).build().unwrap()
}

#[tokio::test(start_paused = true)]
async fn jobs_hold_no_slot_and_at_their_limit_nothing_is_lost() {
    let toolset = limited(|limits| (limits.running, limits.jobs, limits.caller_jobs) = (1, 2, 1));
    let by = |name: &str| call("echo").caller(Caller::new(name));
    start(&toolset, by("ann")).await;
    let refused = toolset.call(by("ann")).await;
    assert!(refused.text().contains("limit of 1 running jobs for one caller"), "{refused:?}");
    assert_eq!((code(&refused), refused.error().unwrap().ran()), ("busy", Ran::No));
    start(&toolset, by("bob")).await;
    assert_eq!(code(&toolset.call(by("cy")).await), "busy");
    assert_eq!(toolset.call(call("slow")).await.text(), "done");
}

#[tokio::test(start_paused = true)]
async fn an_unread_outcome_is_kept_until_it_expires() {
    let toolset = limited(|limits| limits.jobs = 1);
    let mut ids = Vec::new();
    for _ in 0..4 {
        ids.push(start(&toolset, call("slow")).await);
        sleep(secs(600)).await;
    }
    assert!(toolset.call(call("echo")).await.text().contains("limit of 4 unread jobs"));
    assert_eq!(toolset.call(finish(&ids[1])).await.text(), "done");
    start(&toolset, call("echo")).await;
    assert_eq!(toolset.call(finish(&ids[0])).await.text(), "done");
    assert_eq!(code(&toolset.call(finish(&ids[1])).await), "not_found");
    sleep(secs(3600)).await;
    assert_eq!(code(&toolset.call(finish(&ids[3])).await), "not_found");
}

#[tokio::test(start_paused = true)]
async fn a_chosen_deadline_and_the_lifetime_end_a_job() {
    let short = limited(|limits| limits.job_lifetime = secs(300));
    let chosen = Policy::new().timeout(secs(120)).apply(&only(slow()));
    for (toolset, call, deadline) in [
        (&short, call("slow"), "300 s"),
        (&short, call("slow").timeout(Duration::ZERO), "300 s"),
        (&chosen, call("slow"), "120 s"),
    ] {
        let outcome = toolset.call(finish(&start(toolset, call).await)).await;
        assert!(outcome.text().contains(&format!("deadline of {deadline}")), "{outcome:?}");
    }
    let id = start(&short, call("echo")).await;
    sleep(secs(200)).await;
    assert_eq!(field(&short.call(job("wait", &id)).await, "status"), "working");
}

#[tokio::test(start_paused = true)]
async fn only_the_newest_output_is_kept() {
    let toolset = only(echo());
    let id = start(&toolset, call("echo")).await;
    let outcome = toolset.call(write(&id, &"é".repeat(40_000))).await;
    assert!(outcome.text().starts_with("[14464 earlier bytes are not kept]\né"));
}

#[tokio::test(start_paused = true)]
async fn the_timeout_of_a_request_hastens_the_hand_over_and_ends_there() {
    let remote = only(slow().edit(|tool| tool.__request_timeout(secs(5))));
    let asked = || call("slow").__request_timeout(secs(5));
    for (toolset, call) in [(&remote, call("slow")), (&only(slow()), asked())] {
        let id = start(toolset, call).await;
        let waited = toolset.call(finish(&id).__request_timeout(secs(5))).await;
        assert_eq!(field(&waited, "status"), "working");
        assert_eq!(toolset.call(finish(&id)).await.text(), "done");
    }
    assert_eq!(code(&remote.call(call("slow").jobs(false)).await), "timeout");
    let own = only(slow().edit(|tool| tool.timeout(secs(60))));
    let ended = own.call(finish(&start(&own, asked()).await)).await;
    assert!(ended.text().contains("deadline of 60 s"), "{ended:?}");
}

#[tokio::test(start_paused = true)]
async fn a_lasting_job_outlives_its_tools_own_deadline() {
    let tool = define("serve", Effect::Exec).starts_jobs(true).timeout(secs(10));
    let toolset = only(tool.handler(|(): (), ctx: Context| async move {
        ctx.__start_lasting_job(100).await?;
        sleep(secs(300)).await;
        ToolResult::Ok("done")
    }));
    for call in [call("serve"), call("serve").__request_timeout(secs(5))] {
        assert_eq!(toolset.call(finish(&start(&toolset, call).await)).await.text(), "done");
    }
}

#[tokio::test(start_paused = true)]
async fn the_jobs_of_a_closed_session_make_room_unless_they_are_a_callers() {
    for (caller, next) in [(None, "ok"), (Some(Caller::new("ann")), "busy")] {
        let toolset = limited(|limits| limits.jobs = 1);
        for session in 0..4 {
            let run = helve_core::Run::new();
            let call = call("slow").session_id(session.to_string()).in_run(&run);
            start(&toolset, caller.clone().into_iter().fold(call, Call::caller)).await;
            run.close().await;
        }
        assert_eq!(toolset.call(call("echo")).await.error().map_or("ok", ToolError::code), next);
    }
}
