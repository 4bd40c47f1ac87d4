use helve_core::json;

use crate::fixture::Fixture;

#[test]
fn directories_come_first_and_nothing_is_filtered() {
    let fixture = Fixture::new();
    assert_eq!(fixture.text("list_dir", json!({})), "(empty directory)");
    fixture.write("z/a", "").write(".git/HEAD", "").write(".gitignore", "*").write("b", "abc");
    assert_eq!(fixture.text("list_dir", json!({})), ".git/\nz/\n.gitignore\t1\nb\t3");
    let page = fixture.call("list_dir", json!({"offset": 1, "head_limit": 2}));
    let footer = "[... showing 1..3 of 4; call again with offset=3 for more ...]";
    assert_eq!(page.text(), format!("z/\n.gitignore\t1\n{footer}"));
    let entries = json!([{"name": "z", "type": "directory"}, {"name": ".gitignore", "type": "file", "size": 1}]);
    assert_eq!(page.data().unwrap()["entries"], entries);
}

#[test]
fn only_a_directory_can_be_listed() {
    let fixture = Fixture::new();
    fixture.write("a", "").error("list_dir", json!({"path": "a"}), "not_a_file");
    fixture.error("list_dir", json!({"path": "b"}), "not_found");
}
