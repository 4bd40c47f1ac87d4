//! A response as an outcome.

use encoding_rs::{Encoding, UTF_8};
use helve_core::__private::{Redactor, read_arguments};
use helve_core::{Content, Context, Outcome, Ran, ToolError, code, text};
use reqwest::header::{CONTENT_TYPE, LINK};
use reqwest::{Response, Url};
use serde_json::Value;

use super::media::{Media, essence};
use super::transport;

/// How much of a failure's body its error shows.
const MESSAGE_CHARS: usize = 4_000;
/// What a response with no body has to say.
const TELLING_HEADERS: [&str; 5] =
    ["content-type", "content-length", "etag", "last-modified", "allow"];

/// `body` is cut where it has more than `limit` bytes.
pub(super) fn success(
    response: &Response,
    body: &[u8],
    limit: usize,
    context: &Context,
) -> Outcome {
    // These come first, where no cap cuts them off.
    let mut lines = Vec::new();
    lines.extend(next_page(response).map(|url| format!("Next page: {url}")));
    let location = transport::location(response).map(|url| format!("Location: {url}"));
    if body.is_empty() || response.status().is_redirection() {
        lines.insert(0, response.status().to_string());
        lines.extend(location);
        let headers = TELLING_HEADERS.iter().filter(|_| response.status() == 200);
        lines.extend(
            headers.filter_map(|name| Some(format!("{name}: {}", header(response, name)?))),
        );
        return Outcome::from_text(lines.join("\n"));
    }
    lines.extend(location.filter(|_| response.status() == 202));
    let media_type = essence(header(response, CONTENT_TYPE.as_str()).unwrap_or_default());
    let is_cut = body.len() > limit;
    let Some(text) = as_text(response, body) else {
        if is_cut {
            let message = format!("the API answered, but with more than {limit} bytes.");
            return ToolError::new(code::OUTPUT_LIMIT, message).with_ran(Ran::Yes).into();
        }
        let block = match media_type.split('/').next() {
            Some("image") => Content::image(body, media_type),
            Some("audio") => Content::audio(body, media_type),
            _ => {
                // The base URL's path and the query may hold credentials.
                let name = response.url().path().rsplit('/').next().unwrap_or_default();
                let url = format!("{}/{name}", response.url().origin().ascii_serialization());
                let known = Some(&*media_type).filter(|it| !it.is_empty());
                Content::resource_blob(url, body)
                    .with("mimeType", known.unwrap_or("application/octet-stream"))
            }
        };
        return Outcome::from_content(lines.into_iter().map(Content::text).chain([block]));
    };
    if is_cut {
        lines.push(format!("Only the first {limit} bytes of the response were read."));
    }
    // Data far over the cap would only be dropped, at many times its size in memory.
    let fits = context.result_limit().is_none_or(|chars| text.len() / 8 <= chars);
    let data = (fits && Media::of(&media_type) == Media::Json).then(|| exact(&text)).flatten();
    lines.push(text);
    let outcome = Outcome::from_text(lines.join("\n"));
    match data {
        Some(data) => outcome.with_data(data),
        None => outcome,
    }
}

/// `headers` masks the values of the source's headers.
pub(super) fn failure(
    response: &Response,
    body: &[u8],
    headers: &Redactor,
    context: &Context,
) -> ToolError {
    let status = response.status();
    let mut message = format!("the API answered {status}");
    if let Some(url) = transport::location(response).filter(|_| status.is_redirection()) {
        message += &format!(", and its redirect to {url} was not followed");
    }
    // Only 307 and 308 promise that nothing was done: many servers answer a finished write with 302.
    let ran = match status.as_u16() {
        307 | 308 => Some((Ran::No, "; the operation did not run")),
        300..=399 => Some((Ran::Maybe, "; the operation may have run")),
        _ => None,
    };
    message.extend(ran.map(|(_, words)| words));
    let wait = helve_io::fetch::retry_after(response).map(|wait| wait.as_secs());
    if let Some(seconds) = wait {
        message += &format!(", and asks for a wait of {seconds} s");
    }
    match as_text(response, body).as_deref().map(str::trim).filter(|said| !said.is_empty()) {
        Some(said) => message += &format!(": {said}"),
        None => message.push('.'),
    }
    // Before the cut, which could split a secret.
    let mut message = context.redact(&text::sanitize_text(&message));
    headers.redact_text(&mut message);
    let message = text::cap(&message, MESSAGE_CHARS, text::Keep::Head).into_text();
    let error = ToolError::new(code::FAILED, message).with_detail("status", status.as_u16());
    match ran {
        Some((ran, _)) => error.with_ran(ran),
        None => error,
    }
}

/// The JSON of `text`, unless a number of it would be rounded.
fn exact(text: &str) -> Option<Value> {
    let data = serde_json::from_str(text).ok()?;
    read_arguments(text).is_ok_and(|exact| exact == data).then_some(data)
}

fn header<'r>(response: &'r Response, name: &str) -> Option<&'r str> {
    response.headers().get(name)?.to_str().ok()
}

fn as_text(response: &Response, body: &[u8]) -> Option<String> {
    let media_type =
        header(response, CONTENT_TYPE.as_str()).unwrap_or_default().to_ascii_lowercase();
    if Media::of(&media_type) == Media::Bytes {
        // APIs send text under types of their own, such as a diff.
        let is_media =
            ["image/", "audio/", "application/pdf"].iter().any(|it| media_type.starts_with(it));
        let text = std::str::from_utf8(body).ok().filter(|_| !is_media)?;
        let is_odd = |c: char| c.is_control() && !c.is_whitespace() && c != '\u{1b}';
        return (!text.contains(is_odd)).then(|| text.to_owned());
    }
    let charset = media_type.split(';').find_map(|part| part.trim().strip_prefix("charset="));
    let encoding = charset.and_then(|name| Encoding::for_label(name.trim_matches('"').as_bytes()));
    Some(encoding.unwrap_or(UTF_8).decode(body).0.into_owned())
}

/// The target of `rel="next"` in the `Link` headers of RFC 8288.
fn next_page(response: &Response) -> Option<Url> {
    let values = response.headers().get_all(LINK).iter().filter_map(|value| value.to_str().ok());
    let mut links =
        values.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
    let is_next = |parameter: &str| {
        parameter.split_once('=').is_some_and(|(name, relations)| {
            name.trim().eq_ignore_ascii_case("rel")
                && relations.split(['"', ' ', ',']).any(|it| it.eq_ignore_ascii_case("next"))
        })
    };
    let (target, _) = links.find(|(_, parameters)| parameters.split(';').any(is_next))?;
    response.url().join(target).ok()
}
