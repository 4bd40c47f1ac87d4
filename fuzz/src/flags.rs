//! A tool's command line. The input is `[schema, words]`, and the keys `a` and `b` are positional.

use helve::cli::Flags;
use helve::{Value, json};

use super::tools::{assert_refusal, define, finish, pair};

pub fn check(data: &[u8]) {
    let Some((schema, Value::Array(words))) = pair(data) else { return };
    let spell = |word: &Value| word.as_str().map_or_else(|| word.to_string(), str::to_owned);
    let words: Vec<String> = words.iter().map(spell).collect();
    let flags = Flags::of(&finish(define(&schema).positional("a").positional("b")));
    match flags.arguments(&words) {
        Ok(arguments) => assert!(arguments.is_object(), "{arguments}"),
        Err(error) => assert_refusal(&error, &["invalid_input"]),
    }

    // Every key can be given by its flag, and text arrives as it was typed.
    let is_simple = !["$ref", "allOf", "anyOf", "oneOf"].iter().any(|w| schema.get(w).is_some());
    for (flag, word) in flags.iter().zip(words.iter().rev().cycle()) {
        assert_ne!(flag.long(), "help");
        let arguments = flags.arguments([format!("--{}={word}", flag.long())]).unwrap();
        assert!(arguments.as_object().unwrap().keys().eq([flag.key()]), "{flag:?}: {arguments}");
        if is_simple && schema["properties"][flag.key()] == json!({"type": "string"}) {
            assert_eq!(arguments[flag.key()], *word);
        }
    }
}
