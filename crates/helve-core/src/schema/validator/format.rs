//! The values of `format` that are checked. Any other is only a note.

use std::net::{Ipv4Addr, Ipv6Addr};

use fluent_uri::{Iri, IriRef, Uri, UriRef};

use crate::schema::view::Draft;

pub(super) type Check = fn(&str) -> bool;

/// A test by a regular expression of our own, built once.
macro_rules! grammar {
    ($pattern:expr) => {
        |text: &str| {
            static REGEX: std::sync::OnceLock<Option<fancy_regex::Regex>> =
                std::sync::OnceLock::new();
            let regex = REGEX.get_or_init(|| fancy_regex::Regex::new(&$pattern).ok());
            regex.as_ref().is_some_and(|regex| regex.is_match(text).unwrap_or(false))
        }
    };
}

const POINTER: &str = "(/([^~/]|~[01])*)*";
/// RFC 3339, appendix A.
const DURATION: &str = "(?x)^P([0-9]+W
    |([0-9]+Y([0-9]+M([0-9]+D)?)?|[0-9]+M([0-9]+D)?|[0-9]+D)(CLOCK)?|CLOCK)$";
const CLOCK: &str = "T([0-9]+H([0-9]+M([0-9]+S)?)?|[0-9]+M([0-9]+S)?|[0-9]+S)";
/// RFC 6570.
const TEMPLATE: &str =
    r#"^([^\x00-\x20\x7f"%<>\\^`{|}]|%[[:xdigit:]]{2}|\{[+#./;?&=,!@|]?VAR(,VAR)*\})*$"#;
const VARIABLE: &str =
    r"([[:word:]]|%[[:xdigit:]]{2})(\.?([[:word:]]|%[[:xdigit:]]{2}))*(:[1-9][0-9]{0,3}|\*)?";

pub(super) fn check_of(name: &str, draft: Draft) -> Option<Check> {
    let (since, check): (Draft, Check) = match name {
        "date" => (Draft::Four, is_date),
        "time" => (Draft::Four, is_time),
        "date-time" => (Draft::Four, |text| {
            text.split_once(['T', 't']).is_some_and(|(date, time)| is_date(date) && is_time(time))
        }),
        "duration" => (Draft::Of2019, grammar!(DURATION.replace("CLOCK", CLOCK))),
        "email" => (Draft::Four, is_email),
        "hostname" => (Draft::Four, is_hostname),
        "ipv4" => (Draft::Four, |text| text.parse::<Ipv4Addr>().is_ok()),
        "ipv6" => (Draft::Four, |text| text.parse::<Ipv6Addr>().is_ok()),
        "uri" => (Draft::Four, |text| Uri::parse(text).is_ok()),
        "uri-reference" => (Draft::Six, |text| UriRef::parse(text).is_ok()),
        "uri-template" => (Draft::Six, grammar!(TEMPLATE.replace("VAR", VARIABLE))),
        "iri" => (Draft::Seven, |text| Iri::parse(text).is_ok()),
        "iri-reference" => (Draft::Seven, |text| IriRef::parse(text).is_ok()),
        "json-pointer" => (Draft::Six, grammar!(format!("^{POINTER}$"))),
        "relative-json-pointer" => {
            (Draft::Seven, grammar!(format!("^(0|[1-9][0-9]*)(#|{POINTER})$")))
        }
        "regex" => (Draft::Four, jsonschema_regex::is_valid_ecma_regex),
        "uuid" => (Draft::Of2019, |text| text.parse::<uuid::fmt::Hyphenated>().is_ok()),
        _ => return None,
    };
    (draft >= since).then_some(check)
}

/// Whether `text` is `form`, with any digit for each `0`.
fn is_like(text: &str, form: &str) -> bool {
    let fits = |(byte, want): (u8, u8)| byte == want || (want == b'0' && byte.is_ascii_digit());
    text.len() == form.len() && text.bytes().zip(form.bytes()).all(fits)
}

fn is_date(text: &str) -> bool {
    let year = text.get(..4).filter(|_| is_like(text, "0000-00-00"));
    // The library's years start at 1970, and the calendar repeats every 400.
    year.and_then(|year| year.parse::<u16>().ok()).is_some_and(|year| {
        humantime::parse_rfc3339(&format!("{}{}T00:00:00Z", 2000 + year % 400, &text[4..])).is_ok()
    })
}

fn is_time(text: &str) -> bool {
    let minutes = |text: &str| {
        let (hour, minute) = text.split_once(':').filter(|_| is_like(text, "00:00"))?;
        let (hour, minute) = (hour.parse::<i32>().ok()?, minute.parse::<i32>().ok()?);
        (hour < 24 && minute < 60).then_some(hour * 60 + minute)
    };
    let read = || {
        let (local, zone) = text.split_at(text.find(['Z', 'z', '+', '-'])?);
        let (clock, fraction) = local.split_once('.').unwrap_or((local, "0"));
        let offset = match zone.split_at(1) {
            ("+", offset) => minutes(offset)?,
            ("-", offset) => -minutes(offset)?,
            (_, rest) => rest.is_empty().then_some(0)?,
        };
        let (start, second) = clock.rsplit_once(':').filter(|_| is_like(clock, "00:00:00"))?;
        let is_last_minute = (minutes(start)? - offset).rem_euclid(24 * 60) == 24 * 60 - 1;
        let is_fraction = !fraction.is_empty() && fraction.bytes().all(|b| b.is_ascii_digit());
        Some(is_fraction && (second < "60" || (second == "60" && is_last_minute)))
    };
    read().unwrap_or(false)
}

fn is_email(text: &str) -> bool {
    let options = email_address::Options::default().without_display_text();
    let Ok(address) = email_address::EmailAddress::parse_with_options(text, options) else {
        return false;
    };
    let literal = address.domain().strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    text.is_ascii()
        && match literal.map(|literal| literal.strip_prefix("IPv6:").ok_or(literal)) {
            Some(Ok(v6)) => v6.parse::<Ipv6Addr>().is_ok(),
            Some(Err(v4)) => v4.parse::<Ipv4Addr>().is_ok(),
            None => is_hostname(address.domain()),
        }
}

fn is_hostname(text: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    text.len() <= 253 && text.split('.').all(is_label)
}
