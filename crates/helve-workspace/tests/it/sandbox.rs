//! The sandbox, on whatever this kernel offers.

use std::fs;

use helve_core::json;
use helve_workspace::{Workspace, WorkspaceBuilder};
use landlock::{ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr};

use crate::{bash::sh, fixture::Fixture};

fn kernel_can() -> bool {
    let strict = Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
    strict.handle_access(AccessFs::from_write(ABI::V3)).is_ok()
}

fn builder(fixture: &Fixture) -> WorkspaceBuilder {
    Workspace::builder(&fixture.root).env([("HOME", fixture.root.with_file_name("home"))])
}

#[test]
fn commands_write_only_in_the_workspace_and_their_own_directory_or_not_at_all() {
    let mut fixture = Fixture::with(|builder| builder.args(["--no-sandbox"]));
    fixture.write("../outside/file", "kept").link("link", "../outside");
    assert_eq!(sh(&fixture, "touch ../outside/free")["exit_code"], 0);
    let built = builder(&fixture).args(["--sandbox"]).build();
    if let Err(error) = &built {
        return assert!(!kernel_can() && error.to_string().contains("cannot be enforced"));
    }
    let workspace = built.unwrap();
    let (sandbox, tools) = (workspace.sandbox().unwrap(), workspace.toolset());
    let temp_dir = sandbox.temp_dir().to_owned();
    let plain = std::mem::replace(&mut fixture.tools, tools);

    let allowed = "set -e; mkdir d; echo a > d/f; ln d/f g; mv g $(mktemp); echo > /dev/null
        echo b > /dev/stderr; cat <<< c; cat ../outside/file";
    let outcome = fixture.call("bash", json!({"command": allowed}));
    let data = outcome.data().unwrap();
    assert_eq!((&data["stdout"], &data["stderr"]), (&json!("c\nkept"), &json!("b\n")));
    assert!(data["sandbox"] == sandbox.level() && sandbox.to_string().contains(sandbox.level()));
    assert_eq!(fs::read_dir(&temp_dir).unwrap().count(), 1);
    for refused in [
        "echo x > ../outside/new",
        "echo x >> link/file",
        "truncate -s 0 ../outside/file",
        "rm ../outside/file",
        "mv ../outside/file .",
        "ln ../outside/file hard",
        "mkdir ../new",
    ] {
        assert_ne!(sh(&fixture, refused)["exit_code"], 0, "{refused}");
    }
    assert_eq!(fixture.read("link/file"), "kept");
    assert!(fixture.tools.get("bash").unwrap().definition().to_string().len() <= 950);

    fixture.tools = plain;
    drop(workspace);
    assert!(!temp_dir.exists());
    assert_eq!(sh(&fixture, "touch ../outside/still-free")["exit_code"], 0);
}

#[test]
fn a_sandbox_that_the_kernel_refuses_fails_the_build_and_runs_no_command() {
    let mut fixture = Fixture::new();
    let build = || builder(&fixture).sandbox(true).build();
    if !kernel_can() {
        return;
    }
    let earlier = build().unwrap();
    // A thread can take only so many layers of Landlock. These bind the test's own thread.
    for _ in 0..64 {
        let layer = Ruleset::default().handle_access(AccessFs::MakeBlock).unwrap();
        let _ = layer.create().unwrap().restrict_self();
    }
    assert!(build().unwrap_err().to_string().contains("cannot be enforced"));
    assert!(builder(&fixture).build().unwrap().toolset().get("bash").unwrap().needs_approval());
    fixture.tools = earlier.toolset();
    assert_eq!(fixture.error("bash", json!({"command": "touch ran"}), "io_error")["ran"], "no");
    assert!(!fixture.root.join("ran").exists());
}
