use helve_core::{Call, json, schema};
use proptest::prelude::*;

use crate::fixtures::{mirror, seeded};

/// What the handler gets for `n`, or the problem with it.
fn verdict(schema: &str, n: &str) -> String {
    let schema: helve_core::Value = schema.parse().unwrap();
    let toolset = mirror(schema::imported(json!({"type": "object", "properties": {"n": schema}})));
    match toolset.check(Call::from_text("t", format!(r#"{{"n": {n}}}"#))) {
        Ok(arguments) => arguments["n"].to_string(),
        Err(error) => error.message().split_once('\n').unwrap().1.to_owned(),
    }
}

#[test]
fn a_large_number_is_exact_or_refused() {
    let (integer, number) = (r#"{"type": "integer"}"#, r#"{"type": "number"}"#);
    let float = "- n: must be an integer of at most 64 bits, in plain digits;";
    for (schema, n, expected) in [
        (integer, "9007199254740993", "9007199254740993"),
        (integer, "9007199254740993.0", "- n: 9007199254740993.0 cannot be passed on exactly."),
        (integer, "9.007199254740993e15", float),
        (integer, "25000000000000000000", float),
        (integer, "-9223372036854775809", "- n: -9223372036854775809 cannot"),
        (number, "18446744073709551616", "- n: 18446744073709551616 cannot"),
        (number, "2.5000000000000000001e19", "- n: 2.5000000000000000001e19 cannot"),
        (number, "6.02e23", "6.02e+23"),
        (number, "602000000000000000000000", "6.02e+23"),
        (number, "0.10000000000000000001", "0.1"),
        ("{}", r#"[1e30, {"a": 25000000000000000001}]"#, "- n[1].a: 25000000000000000001 cannot"),
        ("{}", r#"["\"25000000000000000001", 1e30]"#, r#"["\"25000000000000000001",1e+30]"#),
        (
            r#"{"type": "array"}"#,
            r#""[25000000000000000001]""#,
            "- n[0]: 25000000000000000001 cannot",
        ),
    ] {
        let got = verdict(schema, n);
        assert!(got.starts_with(expected), "{n} as {schema}: {got}");
    }
}

proptest! {
    #![proptest_config(seeded(128))]

    #[test]
    fn no_integer_changes(bits: i128, shift in 40..80_u32) {
        let n = (bits >> shift).to_string();
        let got = verdict(r#"{"type": "integer"}"#, &n);
        prop_assert!(got == n || got.starts_with("- n: "), "{n} became {got}");
    }
}
