//! The official JSON Schema test suite, which `./test rust` installs.

use std::{env, fs, path::Path};

use serde_json::Value;

use super::{Evaluation, Validator};

const DRAFTS: [(&str, &str); 5] = [
    ("draft4", "http://json-schema.org/draft-04/schema#"),
    ("draft6", "http://json-schema.org/draft-06/schema#"),
    ("draft7", "http://json-schema.org/draft-07/schema#"),
    ("draft2019-09", "https://json-schema.org/draft/2019-09/schema"),
    ("draft2020-12", "https://json-schema.org/draft/2020-12/schema"),
];
/// Optional parts that are not met: the inside of an `xn--` label is not read, and `1.0` is an
/// integer in draft 4 too.
const LENIENT: [&str; 2] = [
    "validation of A-label (punycode) host names",
    "some languages do not distinguish between different types of numeric value",
];

#[test]
fn every_verdict_of_the_official_suite_holds_that_the_jsonschema_crate_gets_right() {
    let Some(suite) = env::var_os("JSON_SCHEMA_TEST_SUITE") else {
        assert!(env::var_os("CI").is_none_or(|ci| ci != "true"), "JSON_SCHEMA_TEST_SUITE is unset");
        return eprintln!("skipped: JSON_SCHEMA_TEST_SUITE is unset");
    };
    let (mut count, mut wrong) = (0, Vec::new());
    for (folder, draft) in DRAFTS {
        for part in ["", "optional", "optional/format"] {
            for file in
                fs::read_dir(Path::new(&suite).join("tests").join(folder).join(part)).unwrap()
            {
                let path = file.unwrap().path();
                let groups = fs::read(&path)
                    .map_or(Vec::new(), |text| serde_json::from_slice(&text).unwrap());
                for group in groups {
                    count += run(group, draft, &mut |case| {
                        wrong.push(format!(
                            "{folder}/{part}/{}: {case}",
                            path.file_name().unwrap().display()
                        ));
                    });
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{} of {count}:\n{}", wrong.len(), wrong.join("\n"));
    assert!(count > 5_000, "only {count} cases ran");
    eprintln!("{count} cases");
}

/// The peer decides which cases can be met with formats checked and nothing fetched.
fn run(mut group: Value, draft: &str, fail: &mut dyn FnMut(String)) -> usize {
    if draft == DRAFTS[0].1 && group["description"] == LENIENT[1]
        || group["description"] == LENIENT[0]
    {
        return 0;
    }
    if let Value::Object(schema) = &mut group["schema"] {
        schema.entry("$schema").or_insert(draft.into());
    }
    let options = jsonschema::options().offline().should_validate_formats(true);
    let Ok(peer) = options.build(&group["schema"]) else { return 0 };
    let ours = Validator::compile(&group["schema"]);
    let cases = group["tests"].as_array().unwrap().iter();
    let cases: Vec<_> =
        cases.filter(|case| case["valid"] == peer.is_valid(&case["data"])).collect();
    for case in &cases {
        let verdicts = ours.as_ref().map(|ours| {
            let faults = ours.evaluate(&case["data"], Evaluation::faults);
            (ours.passes(&case["data"]), faults.found.is_empty())
        });
        let is_valid = case["valid"] == true;
        if verdicts != Ok((is_valid, is_valid)) {
            fail(format!("{} / {}: {verdicts:?}", group["description"], case["description"]));
        }
    }
    cases.len()
}
