//! Cargo, npm and Python at work inside the sandbox.

use helve_testkit::has_program;

use super::*;

/// Runs `test` with this user's own programs, if `program` is among them.
fn with_program(program: &str, options: &str, test: impl Fn(&mut Server) + Sync) {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display();
    let path = format!("{toolchain}:{}", std::env::var("PATH").unwrap());
    if has_program(program) {
        at_each_level(None, |user| {
            let mut helve = user.helve(options);
            helve.env("PATH", &path);
            test(&mut Server::start(helve));
        });
    }
}

#[test]
fn cargo_builds_with_a_dependency_from_its_cache() {
    with_program("cargo", "", |server| {
        let script = r#"rm ~/.cargo/registry/a; cargo new -q --lib --vcs git $TMPDIR/dep
            (cd $TMPDIR/dep; git add .; git commit -qm one)
            cargo init -q; echo "dep = { git = 'file://$TMPDIR/dep' }" >> Cargo.toml
            cargo run -q; ls ~/.cargo/git"#;
        assert!(server.works(script).starts_with("Hello, world!\n"));
    });
}

#[test]
fn npm_installs_a_tarball_and_keeps_its_other_settings() {
    with_program("npm", "", |server| {
        let script = r#"echo '{"name":"dep","version":"1.0.0"}' > sub/package.json
            echo 'console.log("sown")' > sub/index.js; echo '{}' > package.json
            { npm pack --offline ./sub; npm install --offline --no-audit dep-1.0.0.tgz; } >&2
            node -e 'require("dep")'; npm config get fund; test -d ~/.npm/_cacache"#;
        assert_eq!(server.works(script), "sown\nfalse\n");
    });
}

#[test]
fn python_has_a_venv_pip_multiprocessing_and_a_terminal() {
    with_program("python3", "", |server| {
        let script = r#"python3 -m venv venv; . venv/bin/activate
            mkdir dep-1.dist-info; cd dep-1.dist-info; touch RECORD
            printf 'Metadata-Version: 2.1\nName: dep\nVersion: 1\n' > METADATA
            printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > WHEEL
            cd ..; echo 'print("sown")' > dep.py
            python -m zipfile -c dep-1-py3-none-any.whl dep.py dep-1.dist-info; rm dep.py
            pip install -q --no-index --disable-pip-version-check *.whl; python -m dep
            python -c 'import multiprocessing as m; print(m.Pool(2).map(abs, [-1, -2]))'
            python -c 'import pty; pty.spawn(["sh", "-c", "test -t 1 && printf tty > /dev/tty"])'"#;
        assert_eq!(server.works(script), "sown\n[1, 2]\ntty");
    });
}

#[test]
fn the_next_call_can_reach_a_server_and_stop_it() {
    for options in ["", "--no-network"] {
        with_program("python3", options, |server| {
            // Landlock has no loopback of its own to offer.
            if !options.is_empty() && !server.has_mounts() {
                return;
            }
            server.works(
                r#"mkfifo port; python3 -c 'import os, socket, time
s = socket.create_server(("127.0.0.1", 0))
print(s.getsockname()[1], os.getpid(), flush=True)
s.accept()[0].sendall(b"sown\n"); time.sleep(600)' > port &"#,
            );
            let script = "read port pid < port; head -1 < /dev/tcp/127.0.0.1/$port; kill $pid
                while kill -0 $pid 2> /dev/null; do sleep 0.02; done";
            assert_eq!(server.works(script), "sown\n");
        });
    }
}
