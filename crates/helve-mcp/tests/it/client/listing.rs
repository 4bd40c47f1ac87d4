use helve_mcp::client::{Client, ClientBuilder, Definition, ErrorKind};
use serde_json::{Value, json};

use super::mock::{Mock, Say, tool};

fn names(tools: &[Definition]) -> Vec<&str> {
    tools.iter().map(Definition::name).collect()
}

/// Page `n` holds `tool{n}`, and there is always another.
async fn endless() -> Mock {
    Mock::modern(|seen| {
        let page: u32 = seen.body["params"]["cursor"].as_str().map_or(0, |n| n.parse().unwrap());
        let next = (page + 1).to_string();
        Say::Result(json!({"tools": [tool(&format!("tool{page}"))], "nextCursor": next}))
    })
    .await
}

#[tokio::test]
async fn a_repeated_cursor_ends_the_listing_with_a_warning() {
    for cursor in ["", "again"] {
        let page = json!({"tools": [tool("dig")], "nextCursor": cursor});
        let mock = Mock::modern(move |_| Say::Result(page.clone())).await;
        let listing = mock.client().await.list_all().await.unwrap();
        assert_eq!(names(listing.tools()), ["dig"]);
        let warning =
            format!("the server gave the cursor {cursor:?} twice; the listing ends there.");
        assert_eq!(listing.warnings(), [warning]);
    }
}

#[tokio::test]
async fn an_empty_cursor_is_followed_and_its_refusal_loses_nothing() {
    for (is_served, expected) in [(true, &["dig", "sow"][..]), (false, &["dig"])] {
        let mock = Mock::modern(move |seen| match &seen.body["params"]["cursor"] {
            Value::Null => Say::Result(json!({"tools": [tool("dig")], "nextCursor": ""})),
            _ if is_served => Say::Result(json!({"tools": [tool("sow")]})),
            _ => Say::Error(-32602),
        })
        .await;
        let listing = mock.client().await.list_all().await.unwrap();
        assert_eq!(names(listing.tools()), expected);
        assert_eq!(listing.warnings().is_empty(), is_served);
    }
}

#[tokio::test]
async fn an_endless_listing_stops_at_the_limit_that_the_error_names() {
    type Limit = fn(ClientBuilder) -> ClientBuilder;
    let cases: [(Limit, &str); 4] = [
        (|client| client, "1000 pages"),
        (|client| client.max_pages(3), "3 pages"),
        (|client| client.max_tools(5), "5 tools"),
        (|client| client.max_message_bytes(500), "2000 bytes"),
    ];
    for (limit, named) in cases {
        let client = limit(Client::builder(endless().await.endpoint())).connect().await.unwrap();
        let error = client.list_all().await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit);
        assert_eq!(
            error.to_string(),
            format!("the server's listing is over the limit of {named}.")
        );
    }
}

#[tokio::test]
async fn pages_are_fetched_only_as_far_as_they_are_needed() {
    let mock = endless().await;
    let client = mock.client().await;
    let mut tools = client.tools();
    assert_eq!(mock.all().len(), 1);
    assert_eq!(tools.next().await.unwrap().unwrap().name(), "tool0");
    assert_eq!(mock.all().len(), 2);
    assert_eq!(client.find("tool2").await.unwrap().name(), "tool2");
    assert_eq!(mock.all().len(), 5);
    let page = client.list_page(Some("7")).await.unwrap();
    assert_eq!((names(page.tools()), page.next_cursor()), (vec!["tool7"], Some("8")));
}

#[tokio::test]
async fn a_bad_entry_costs_only_itself_and_the_rest_come_as_sent() {
    let odd = json!({"name": "odd", "inputSchema": true, "annotations": 7, "x-vendor": [1]});
    let marked = json!({"properties": {"n": {"type": "number", "x-mcp-header": "N"}}});
    let tools =
        json!([odd, 7, {}, {"name": "marked", "inputSchema": marked}, tool("odd"), tool("dig")]);
    let mock = Mock::modern(move |_| Say::Result(json!({"tools": tools}))).await;
    let client = mock.client().await;
    let listing = client.list_all().await.unwrap();
    assert_eq!(names(listing.tools()), ["odd", "dig"]);
    assert_eq!(listing.tools()[0].as_json(), &odd);
    assert_eq!(listing.warnings().len(), 4, "{:?}", listing.warnings());

    let error = client.call("marked", json!({})).await.unwrap_err();
    assert!(error.to_string().contains("x-mcp-header"), "{error}");
    assert!(!mock.methods().contains(&"tools/call".to_owned()));
    let error = client.find("dug").await.unwrap_err();
    assert_eq!(error.to_string(), r#"the server has no tool named "dug". Did you mean "dig"?"#);
}

#[tokio::test]
async fn a_page_of_another_shape_is_an_error() {
    for page in [json!(7), json!({}), json!({"tools": {}}), json!({"tools": [], "nextCursor": 2})] {
        let mock = Mock::modern(move |_| Say::Result(page.clone())).await;
        assert_eq!(mock.client().await.list_all().await.unwrap_err().kind(), ErrorKind::Protocol);
    }
}
