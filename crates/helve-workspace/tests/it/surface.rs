use helve_core::{Tool, Value};

use crate::fixture::Fixture;

const READERS: [&str; 4] = ["read_file", "list_dir", "glob", "grep"];
const WRITERS: [&str; 5] = ["write_file", "edit_file", "multi_edit", "apply_patch", "bash"];

#[test]
fn there_are_nine_tools_and_four_when_read_only() {
    let (all, read_only) = (Fixture::new(), Fixture::with(|builder| builder.read_only(true)));
    assert_eq!(
        Vec::from_iter(all.tools.tools().map(Tool::name)),
        [&READERS[..], &WRITERS].concat()
    );
    assert_eq!(Vec::from_iter(read_only.tools.tools().map(Tool::name)), READERS);
}

#[test]
fn the_whole_listing_is_under_ten_kilobytes() {
    let listing: Value = Fixture::new().tools.tools().map(Tool::definition).collect();
    let bytes = listing.to_string().len();
    assert!(bytes < 10_000, "{bytes} bytes");
}
