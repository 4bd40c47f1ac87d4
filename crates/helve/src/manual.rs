//! The Rust examples of the manual, as doctests: each page with the features that it needs.

macro_rules! pages {
    ($($name:ident: $page:literal $(, $feature:literal)*;)*) => {$(
        #[cfg(all($(feature = $feature),*))]
        #[doc = include_str!(concat!("../../../docs/", $page))]
        struct $name;
    )*};
}

pages! {
    AgentLoop: "agent-loop.md", "providers";
    Asking: "asking.md", "mcp";
    Authentication: "authentication.md", "cli", "http";
    Client: "client.md", "mcp-client";
    DefiningTools: "defining-tools.md";
    Discovery: "discovery.md";
    Errors: "errors.md";
    FromRmcp: "from-rmcp.md", "cli", "rmcp-3";
    Governing: "governing.md";
    Http: "http.md", "cli", "http";
    Jobs: "jobs.md";
    Limits: "limits.md";
    Mcp: "mcp.md", "mcp";
    McpHttp: "mcp-http.md", "http";
    OAuth: "oauth.md", "mcp-client";
    OpenApi: "openapi.md", "openapi";
    OwnCommands: "own-commands.md", "cli";
    Pipeline: "pipeline.md";
    Programs: "programs.md", "commands";
    Prompts: "prompts.md";
    Providers: "providers.md", "providers";
    RemoteContent: "remote-content.md", "mcp-client";
    RemoteToolsets: "remote-toolsets.md", "mcp-client";
    Replicas: "replicas.md", "http", "redis";
    ResourcesAndPrompts: "resources-and-prompts.md", "cli";
    Scripts: "scripts.md", "code";
    StateAndContext: "state-and-context.md";
    Telemetry: "telemetry.md", "cli", "telemetry";
    Testing: "testing.md", "mcp";
    ToolHost: "tool-host.md", "tool-host";
    Workspace: "workspace.md", "workspace";
}

#[doc = include_str!("../../helve-macros/src/example.md")]
struct Macros;
