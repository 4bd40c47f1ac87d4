//! The names that remote tools get.

use helve_mcp::client::Remotes;

use super::{Script, call, names};

#[tokio::test]
async fn any_name_becomes_a_legal_one_that_reaches_its_tool() {
    let (long, longer) = ("x".repeat(128), "x".repeat(129));
    let own = ["files/read", "files read", "files_read", "掘る", &long, &longer];
    let script = Script::offering(&own);
    let remotes = Remotes::connect([script.remote("my shed").prefix(true)]).await;
    let given = names(&remotes);
    assert_eq!(
        given[..3],
        ["my_shed_files_read_9454aa91", "my_shed_files_read_9bd46ee0", "my_shed_files_read"]
    );
    assert_eq!(given.len(), own.len());
    for (given, own) in given.iter().zip(own) {
        assert_eq!(call(&remotes, given).await.data().unwrap()["params"]["name"], own);
    }
    let instructions = remotes.handle().current().instructions().unwrap();
    assert_eq!(instructions, "On the tools whose names start with my_shed_:\nDig first.");
}

#[tokio::test]
async fn a_made_up_name_gives_way_to_a_real_one() {
    let script = Script::offering(&["files/read", "files_read_9454aa91"]);
    let remotes = Remotes::connect([script.remote("my shed")]).await;
    assert_eq!(names(&remotes), ["files_read_9454aa92", "files_read_9454aa91"]);
}

#[tokio::test]
async fn a_name_stays_with_its_server_whichever_are_up_and_in_any_order() {
    let scripts = [&["b_c", "d"][..], &["c"], &["c"]].map(Script::offering);
    let remotes =
        || ["a", "a_b", "a b"].iter().zip(&scripts).map(|(n, s)| s.remote(n).prefix(true));
    let all = Remotes::connect(remotes()).await;
    let given = names(&all);
    assert_eq!(given, ["a_b_c_f5cbf2fc", "a_d", "a_b_c", "a_b_c_77423f8f"]);
    for name in &given {
        assert_eq!(call(&all, name).await.text(), "ok");
    }
    assert_eq!(scripts.each_ref().map(|script| script.heard("tools/call")), [2, 1, 1]);

    scripts[1].write("setup.sh", "exit 1");
    let fewer = Remotes::connect(remotes().rev()).await;
    assert_eq!(names(&fewer), ["a_b_c_77423f8f", "a_b_c_f5cbf2fc", "a_d"]);
}

#[tokio::test]
async fn without_prefixes_the_first_server_keeps_a_shared_name() {
    let scripts = [&["c"][..], &["c", "d"]].map(Script::offering);
    let remotes = Remotes::connect([scripts[0].remote("a"), scripts[1].remote("a b")]).await;
    assert_eq!(names(&remotes), ["c", "c_77423f8f", "d"]);
}
