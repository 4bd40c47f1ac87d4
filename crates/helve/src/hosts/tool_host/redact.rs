//! The protocol's rule for error text: what looks like a credential does not leave the host.
//!
//! This is on top of the pipeline's redaction, which knows the values of declared secrets.

const MARK: &str = "[redacted]";
/// Fewer characters than this after `sk-` are a word, such as the locale `sk-SK`.
const MIN_KEY: usize = 8;

/// Replaces `sk-` keys, `secret://` references and bearer tokens.
pub(super) fn redact(text: &str) -> String {
    let mut clean = String::with_capacity(text.len());
    let (mut rest, mut in_word) = (text, false);
    while let Some(c) = rest.chars().next() {
        if !in_word && let Some(after) = after_credential(rest) {
            clean.push_str(MARK);
            rest = after;
        } else {
            clean.push(c);
            in_word = c.is_ascii_alphanumeric();
            rest = &rest[c.len_utf8()..];
        }
    }
    clean
}

/// What follows the credential that `text` starts with, if it starts with one.
fn after_credential(text: &str) -> Option<&str> {
    if let Some(key) = text.strip_prefix("sk-") {
        return skip(key, MIN_KEY, |c| c.is_ascii_alphanumeric() || "-_".contains(c));
    }
    if let Some(reference) = text.strip_prefix("secret://") {
        return skip(reference, 1, |c| !c.is_whitespace() && !"\"'".contains(c));
    }
    let (_, rest) =
        text.split_at_checked(6).filter(|(word, _)| word.eq_ignore_ascii_case("bearer"))?;
    let token = skip(rest, 1, char::is_whitespace)?;
    skip(token, 1, |c| c.is_ascii_alphanumeric() || "-._~+/=".contains(c))
}

fn skip(text: &str, at_least: usize, belongs: impl Fn(char) -> bool) -> Option<&str> {
    let rest = text.trim_start_matches(belongs);
    (text.len() - rest.len() >= at_least).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_go_and_words_stay() {
        for (text, expected) in [
            ("no to sk-example00000000.", "no to [redacted]."),
            ("key=sk-proj-a_b-00000000,é", "key=[redacted],é"),
            ("\"secret://vault/a#b\" failed", "\"[redacted]\" failed"),
            ("Authorization: BEARER  a.b-c== sent", "Authorization: [redacted] sent"),
            ("task-management in sk-SK", "task-management in sk-SK"),
            ("bearers, a bearer", "bearers, a bearer"),
            ("ééééé secret://", "ééééé secret://"),
        ] {
            assert_eq!(redact(text), expected);
        }
    }
}
