use helve::Caller;
use helve::http::Http;
use helve::http::axum::{self, Extension, Router, routing::get};
use helve::prelude::*;
use helve_testkit::http::Wire;

/// Name the caller.
#[tool(effect = read)]
fn whoami(ctx: Context) -> String {
    ctx.caller().map_or("nobody", Caller::id).to_owned()
}

#[test]
fn the_router_works_under_a_prefix_with_the_authors_caller() {
    let tools = Toolset::builder("mounted").tool(whoami_tool());
    let http = Http::new(tools.allow_if(|_, caller| caller.is_some()).build().unwrap());
    let app = Router::new()
        .route("/", get(|| async { "home" }))
        .fallback(|| async { "elsewhere" })
        .merge(http.router())
        .nest("/open", http.router())
        .nest("/team/{team}", http.router().layer(Extension(Caller::new("ada"))));
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let mut wire = Wire::connect(listener.local_addr().unwrap());
    runtime.spawn(axum::serve(listener, app).into_future());
    let mut ask = |method, path| wire.send(method, path, "", "").answer();

    assert_eq!(ask("GET", "/").body, "home");
    assert_eq!(ask("POST", "/team/7/tools/whoami").json()["text"], "ada");
    assert_eq!(ask("GET", "/team/7/tools").json()[0]["name"], "whoami");
    let document = ask("GET", "/team/7/openapi.json").json();
    assert_eq!(document["servers"], json!([{"url": "."}]));
    assert_eq!(ask("GET", "/open/openapi.json").json()["servers"], json!([{"url": "/open"}]));
    assert!(document["paths"]["/tools/whoami"].is_object());

    assert_eq!(ask("GET", "/open/tools").json(), json!([]));
    assert!(!ask("GET", "/open/openapi.json").body.contains("whoami"));
    ask("POST", "/open/tools/whoami").assert_failure(404, "unknown_tool", "whoami");
    assert_eq!(ask("GET", "/tools").json(), json!([]));
    assert_eq!(ask("GET", "/open/nowhere").body, "elsewhere");

    runtime.block_on(http.drain());
    assert_eq!(ask("GET", "/open/health").status, 503);
    ask("POST", "/team/7/tools/whoami").assert_failure(503, "aborted", "was not run");
}
