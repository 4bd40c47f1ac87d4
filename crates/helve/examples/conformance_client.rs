//! The client that the official MCP conformance suite drives: it connects to the URL it is given,
//! lists the tools and calls them. It does the same in every scenario.

use std::error::Error;
use std::time::Duration;

use helve::mcp::client::{Client, Definition, Endpoint, OAuth};
use helve::{Answer, ToolError, ToolResult, Value, code, json};

/// Never listened on: `visit` reads the redirect instead of following it.
const REDIRECT_URI: &str = "http://127.0.0.1:3000/callback";
/// The id that the suite expects of a client with a metadata document. Nobody fetches it.
const METADATA_URL: &str = "https://conformance-test.local/client-metadata.json";
const METHOD_NOT_FOUND: i64 = -32601;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn Error>> {
    let url = std::env::args().nth(1).ok_or("usage: conformance_client URL")?;
    let context: Value = match std::env::var("MCP_CONFORMANCE_CONTEXT") {
        Ok(text) => text.parse()?,
        Err(_) => Value::Null,
    };

    let mut oauth =
        OAuth::custom(REDIRECT_URI, visit).in_memory().client_metadata_url(METADATA_URL);
    if let Some(id) = context["client_id"].as_str() {
        oauth = oauth.client_id(id);
    }
    if let Some(secret) = context["client_secret"].as_str() {
        oauth = oauth.client_secret(secret);
    }

    let client = Client::connect(Endpoint::http(url).oauth(oauth)).await?;
    let called = call_every_tool(&client, &context).await;
    client.close().await;
    called
}

async fn call_every_tool(client: &Client, context: &Value) -> Result<(), Box<dyn Error>> {
    let listing = client.list_all().await?;
    for tool in listing.tools() {
        let mut scripted = context["toolCalls"].as_array().into_iter().flatten();
        let arguments = match scripted.find(|call| call["name"] == tool.name()) {
            Some(call) => call["arguments"].clone(),
            None => sample_arguments(tool, &listing.tools()[0]),
        };
        // An empty form, so that the defaults in the reply are Helve's doing.
        let request = client.request(tool, arguments);
        match request.on_input(|_| async { Ok(Answer::Accept(json!({}))) }).send().await {
            Ok(outcome) => println!("{}: {}", tool.name(), outcome.text()),
            // Some of the suite's servers list a tool that they cannot call.
            Err(error) if error.rpc_code() == Some(METHOD_NOT_FOUND) => println!("{error}"),
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

/// A value for each required argument. One named `schema` gets that of the `first` tool, which lets
/// the suite see whether a definition survives listing.
fn sample_arguments(tool: &Definition, first: &Definition) -> Value {
    let schema = &tool.as_json()["inputSchema"];
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let sample = |name: &str| match schema["properties"][name]["type"].as_str() {
        _ if name == "schema" => first.as_json()["inputSchema"].clone(),
        Some("number" | "integer") => json!(1),
        Some("boolean") => json!(true),
        _ => json!("sample"),
    };
    Value::Object(required.map(|name| (name.to_owned(), sample(name))).collect())
}

/// Stands in for the user: the suite's authorisation server agrees at once, with a redirect.
async fn visit(url: String) -> ToolResult<String> {
    let browser = reqwest::Client::builder()
        .redirect(reqwest::redirect::Policy::none())
        .tls_certs_only([])
        .timeout(Duration::from_secs(30))
        .build()?;
    let response = browser.get(url).send().await?;
    let location = response.headers().get(reqwest::header::LOCATION);
    let location = location.ok_or_else(|| ToolError::new(code::FAILED, "no redirect came."))?;
    Ok(location.to_str()?.to_owned())
}
