//! The page's own files, which are the only HTML, script and SVG that this origin serves.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! files {
    ($($path:literal,)*) => {
        &[$(($path, include_str!(concat!("../../../inspector/", $path)))),*]
    };
}

/// Each file's path and text.
const FILES: &[(&str, &str)] = files![
    "api.js",
    "browser.js",
    "call.js",
    "dom.js",
    "form/controls.js",
    "form/fields.js",
    "form/form.js",
    "form/schema.js",
    "format.js",
    "icon.svg",
    "index.html",
    "json.js",
    "main.js",
    "outcome.js",
    "questions.js",
    "route.js",
    "runner.js",
    "state.js",
    "styles/base.css",
    "styles/calls.css",
    "styles/form.css",
    "styles/layout.css",
    "views/calls.js",
    "views/chart.js",
    "views/content.js",
    "views/jobs.js",
    "views/tool.js",
    "views/tools.js",
    "widgets.js",
];

pub(super) fn routes() -> Router {
    FILES.iter().fold(Router::new(), |router, &(path, text)| {
        let kind = match path.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let route = format!("/{}", if path == "index.html" { "" } else { path });
        router.route(&route, get(move || async move { ([(CONTENT_TYPE, kind)], text) }))
    })
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    #[test]
    fn every_file_of_the_page_is_embedded() -> std::io::Result<()> {
        let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("inspector");
        let mut pending = vec![root.clone()];
        while let Some(path) = pending.pop() {
            let is_served = |end| path.extension().is_some_and(|it| it == end);
            if path.is_dir() {
                pending.extend(path.read_dir()?.flatten().map(|entry| entry.path()));
            } else if ["html", "css", "js", "svg"].into_iter().any(is_served) {
                assert!(FILES.iter().any(|(name, _)| root.join(name) == path), "{path:?}");
            }
        }
        Ok(())
    }
}
