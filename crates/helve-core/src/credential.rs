//! The one rule for what looks like a credential. `install`, commands and servers all ask it.

/// Anywhere in a name, one of these words makes it a credential's.
const WORDS: [&str; 9] = [
    "credential",
    "credentials",
    "passphrase",
    "passwd",
    "password",
    "secret",
    "secrets",
    "token",
    "webhook",
];
/// These do so only as its last word: `OPENAI_KEY` is a credential, and `GIT_CONFIG_KEY_0` is not.
const LAST_WORDS: [&str; 13] = [
    "auth",
    "authorization",
    "bearer",
    "cookie",
    "creds",
    "dsn",
    "jwt",
    "key",
    "keys",
    "pass",
    "pat",
    "pw",
    "pwd",
];
/// How a name ends whose words run together, as in `PGPASSWORD`.
const ENDINGS: [&str; 9] = [
    "accesskey",
    "accesskeyid",
    "apikey",
    "authsock",
    "passwd",
    "password",
    "privatekey",
    "secret",
    "token",
];
/// A name that ends so tells of a credential, and does not hold one.
const ABOUT: [&str; 10] =
    ["count", "dir", "endpoint", "env", "file", "limit", "name", "path", "ttl", "type"];
/// How the keys of well-known services start.
const PREFIXES: [&str; 14] = [
    "AIza",
    "AKIA",
    "gho_",
    "ghp_",
    "ghs_",
    "ghu_",
    "github_pat_",
    "glpat-",
    "pypi-AgE",
    "rk_live_",
    "sk-",
    "sk_live_",
    "xoxb-",
    "xoxp-",
];
/// No such key is shorter, and few ordinary words with such a start are as long.
const MIN_KEY_BYTES: usize = 20;

/// Whether a variable, option, header or field seems to hold a credential, by its name or value.
pub fn is_credential(name: &str, value: &str) -> bool {
    names_credential(name) || holds_credential(value)
}

/// Whether this is the name of a credential, in any case and with any punctuation.
pub fn names_credential(name: &str) -> bool {
    let words = words(name);
    let Some(last) = words.last().map(String::as_str) else { return false };
    // `PWD` alone is the shell's working directory.
    if name == "PWD" || ABOUT.contains(&last) {
        return false;
    }
    let letters = words.concat();
    LAST_WORDS.contains(&last)
        || words.iter().any(|word| WORDS.contains(&word.as_str()))
        || ENDINGS.iter().any(|ending| letters.ends_with(ending))
}

/// Whether this is a credential under any name: a URL with a password, or a key of a known form.
pub fn holds_credential(value: &str) -> bool {
    has_password(value) || value.contains("PRIVATE KEY-----") || is_known_key(value)
}

/// On HTTP, a user's name with no password is a token.
fn has_password(text: &str) -> bool {
    text.match_indices("://").any(|(at, separator)| {
        let authority = text[at + separator.len()..].split(['/', '?', '#', ' ']).next();
        let scheme = text[..at].rsplit(|letter: char| !letter.is_ascii_alphabetic()).next();
        let is_http = ["http", "https"]
            .iter()
            .any(|http| scheme.is_some_and(|scheme| scheme.eq_ignore_ascii_case(http)));
        let user = authority.and_then(|authority| authority.rsplit_once('@'));
        user.is_some_and(|(user, _)| is_http || user.contains(':'))
    })
}

fn is_known_key(value: &str) -> bool {
    value.len() >= MIN_KEY_BYTES
        && PREFIXES.iter().any(|prefix| value.starts_with(prefix))
        && value.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

/// The words of `api-key`, `API_KEY` or `apiKey`, in lower case.
fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    for letter in name.chars() {
        if previous.is_ascii_lowercase() && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_ascii_alphabetic() { letter.to_ascii_lowercase() } else { ' ' });
        previous = letter;
    }
    let mut words: Vec<_> = spaced.split_whitespace().map(str::to_owned).collect();
    // git passes the names of settings so. Elsewhere a number only counts keys, as in `API_KEY_2`.
    if name.starts_with("GIT_CONFIG_KEY_") {
        words.pop();
    }
    words
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_known_by_its_name() {
        let credentials = "STRIPE_SECRET_KEY OPENAI_KEY OPENAI_API_KEY_2 DB_PASS GITHUB_PAT \
            --secret-key X-API-Key apiKey PGPASSWORD MYSQL_PWD AWS_ACCESS_KEY_ID SECRET_KEY_BASE \
            npm_config__authToken SSH_AUTH_SOCK Authorization SLACK_WEBHOOK_URL";
        for name in credentials.split_whitespace() {
            assert!(names_credential(name), "{name}");
        }
        let ordinary = "PATH PWD OLDPWD HOME GIT_AUTHOR_NAME GIT_CONFIG_KEY_0 MAX_TOKENS KEYMAP \
            TOKENIZERS_PARALLELISM --token-file --env-pass-through COMPASS XAUTHORITY MONKEY -";
        for name in ordinary.split_whitespace() {
            assert!(!names_credential(name), "{name}");
        }
    }

    #[test]
    fn a_credential_is_known_by_its_value() {
        let key = format!("ghp_{}", "a1".repeat(18));
        for value in ["postgres://u:pw@db/x", "https://t0ken@example.com", &key] {
            assert!(is_credential("ANY", value), "{value}");
        }
        for value in ["ssh://git@example.com/x", "https://example.com/a@b", "sk-SK", ""] {
            assert!(!is_credential("ANY", value), "{value}");
        }
    }
}
