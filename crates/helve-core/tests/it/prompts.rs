use std::future::pending;

use helve_core::{Effect, Policy, PromptContext, ToolResult, Toolset, ToolsetBuilder};

use crate::fixtures::define;

fn shed() -> ToolsetBuilder {
    let tool = |name: &str, effect| {
        define(name, effect)
            .snippet(format!("use {name}"))
            .guideline("Be gentle.")
            .handler(|(): (), _| async {})
    };
    Toolset::builder("shed")
        .instructions("Mind the frost.")
        .tools([tool("look", Effect::Read), tool("dig", Effect::Write)])
}

#[tokio::test]
async fn contributors_join_instructions_snippets_and_guidelines() {
    let repository = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(repository.path().join(".git")).unwrap();
    let root = repository.path().to_owned();
    let inner = shed()
        .prompt(move |at: PromptContext| {
            let in_repository = at.repository() == Some(&root) && at.directory().ends_with("src");
            async move {
                Ok(vec![
                    format!("{:?} {:?} {in_repository}", at.provider(), at.session_id()),
                    " ".to_owned(),
                ])
            }
        })
        .build()
        .unwrap();
    let merged = Toolset::builder("all").merge(&inner).build().unwrap();
    let context = PromptContext::new()
        .with_directory(repository.path().join("src"))
        .with_provider("p")
        .with_session_id("s");
    assert_eq!(
        merged.prompt(context.clone()).await.text(),
        "Mind the frost.\n\nSome(\"p\") Some(\"s\") true\n\nTools:\n- look: use look\n- dig: use dig\n\nGuidelines:\n- Be gentle."
    );
    assert!(
        !Policy::new().read_only(true).apply(&merged).prompt(context).await.text().contains("dig")
    );
}

#[tokio::test(start_paused = true)]
async fn a_contributor_that_fails_costs_only_its_own_sections() {
    let toolset = Toolset::builder("t")
        .prompt(|_| async { Err::<Vec<String>, _>("no notes".into()) })
        .prompt(|_| async { panic!("a broken contributor") })
        .prompt(|_| pending::<ToolResult<Vec<String>>>())
        .prompt(|_| async { Ok(vec!["Kept.".to_owned()]) })
        .build()
        .unwrap();
    let prompt = toolset.prompt(PromptContext::new()).await;
    assert_eq!(prompt.text(), "Kept.");
    assert_eq!(
        prompt.failures(),
        [
            "a prompt contributor failed: no notes",
            "a prompt contributor panicked",
            "a prompt contributor took over 5 s"
        ]
    );
}

#[tokio::test]
async fn a_gateway_does_not_repeat_what_its_server_said() {
    let upstream = shed().build().unwrap();
    let said = upstream.prompt(PromptContext::new()).await.text();
    let gateway = Toolset::builder("gateway")
        .instructions(&said)
        .tools(upstream.tools().cloned())
        .build()
        .unwrap();
    assert_eq!(gateway.prompt(PromptContext::new()).await.text(), said);
}
