//! The sandbox, as a profile for macOS's Seatbelt. Of the rules that match, the last one holds.
//!
//! No path is in the profile's text. Each is a parameter, so that it needs no quoting.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    path::{Path, PathBuf},
};

use crate::process::sandbox::paths::{Paths, is_within};

/// What every command may do. The services that would act for it outside the sandbox, such as
/// launchd, Launch Services and Apple Events, are not among those that it may look up.
const ALWAYS: &str = r#"(version 1)
(deny default)
(allow process-fork process-exec signal file-read* user-preference-read)
(allow ipc-posix-sem ipc-posix-shm iokit-get-properties)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.bsd.dirhelper")
  (global-name "com.apple.cfprefsd.agent")
  (global-name "com.apple.cfprefsd.daemon")
  (global-name "com.apple.FSEvents")
  (global-name "com.apple.logd")
  (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.system.notification_center")
  (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.opendirectoryd.membership")
  (local-name "com.apple.cfprefsd.agent"))

; The default does not cover these. The two commands change a file that is open only for reading.
(deny mach-lookup (xpc-service-name-prefix ""))
(deny system-fcntl (fcntl-command 80 110))

; Either of these two would show another program's variables, and the default covers only one.
(deny process-info*)
(allow process-info* (target self) (target same-sandbox))
(allow sysctl-read
  (sysctl-name-regex #"^(hw|machdep|net|security|sysctl|vm)\.")
  (require-all (sysctl-name-prefix "kern.") (require-not (sysctl-name-prefix "kern.procargs"))))
; Java and V8 ask about the processor in this way.
(allow sysctl-write (sysctl-name "kern.grade_cputype") (sysctl-name "kern.tcsm_enable"))

; Root could read any file from its disk. Of the terminals, a command has those that it opens.
(deny file-read-data (regex #"^/dev/(r?disk|ttys)"))
(allow pseudo-tty)
(allow file-read-data file-write-data file-ioctl
  (regex #"^/dev/(null|zero|u?random|tty|ptmx|dtracehelper|fd/[0-9]+)$")
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
; The system's bash ignores TMPDIR for a here-document.
(allow file-write* (regex #"^/private/(var/)?tmp/sh-thd[-.][^/]+$"))

(allow system-socket (socket-domain AF_UNIX))
"#;

/// The sockets, and the services behind names, proxies and certificates.
const ONLINE: &str = r#"(allow network*)
(allow system-socket (require-all (socket-domain AF_SYSTEM) (socket-protocol 2)))
(allow mach-lookup
  (global-name "com.apple.networkd")
  (global-name "com.apple.ocspd")
  (global-name "com.apple.SecurityServer")
  (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.trustd.agent"))
"#;

/// Unix sockets only, and not the resolver's, which would carry names out.
const OFFLINE: &str = r#"(allow network-bind network-inbound (local unix-socket))
(allow network-outbound (remote unix-socket))
(deny network-outbound (remote unix-socket (literal "/private/var/run/mDNSResponder")))
"#;

pub(super) struct Profile {
    text: String,
    /// The value of `P0`, `P1` and so on.
    parameters: Vec<PathBuf>,
}

impl Profile {
    pub(super) fn new(paths: &Paths, network: bool) -> Self {
        let text = [ALWAYS, if network { ONLINE } else { OFFLINE }].concat();
        let mut profile = Self { text, parameters: Vec::new() };
        // Seatbelt cannot give a command a folder of its own in another's place.
        let read_only = || paths.protected.iter().chain(&paths.private);
        // A rule holds for a path, so a file would slip from it if a parent were renamed.
        let mut pinned = parents(read_only().chain(&paths.hidden));
        pinned.retain(|parent| is_within(parent, &paths.writable));
        pinned.extend(paths.writable.iter().map(PathBuf::as_path));

        profile.add("(allow file-write* (subpath {}))", &paths.writable);
        profile.add("(deny file-write-unlink (literal {}))", pinned);
        profile.add("(deny file-write* file-link (subpath {}))", read_only());
        // One call can clone a folder with all that is in it.
        profile.add("(deny file-clone (literal {}))", parents(paths.hidden.iter()));
        // `file-read-data` has rules of its own, which come before any for `file-read*`.
        profile.add(
            "(deny file-read* file-read-data file-write* file-link (subpath {}))\n\
             (deny network-outbound (remote unix-socket (subpath {})))",
            &paths.hidden,
        );
        profile
    }

    /// Adds `rule` once for each path, whose place in it is `{}`.
    fn add(&mut self, rule: &str, paths: impl IntoIterator<Item = impl AsRef<Path>>) {
        for path in paths {
            self.text += &rule.replace("{}", &format!("(param \"P{}\")", self.parameters.len()));
            self.text.push('\n');
            self.parameters.push(path.as_ref().to_owned());
        }
    }

    /// What `sandbox-exec` takes before the program.
    pub(super) fn arguments(&self) -> Vec<OsString> {
        let definitions = self.parameters.iter().enumerate().map(|(number, path)| {
            let mut definition = OsString::from(format!("-DP{number}="));
            definition.push(path);
            definition
        });
        let profile = ["-p", &self.text].map(OsString::from);
        profile.into_iter().chain(definitions).chain(["--".into()]).collect()
    }
}

fn parents<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> BTreeSet<&'a Path> {
    paths.flat_map(|path| path.ancestors().skip(1)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paths(workspace: &str) -> Paths {
        Paths {
            writable: vec![workspace.into(), "/home/.npm".into()],
            protected: vec![Path::new(workspace).join(".git/hooks")],
            hidden: vec!["/home/.ssh".into()],
            private: vec!["/home/.npm/_npx".into()],
        }
    }

    #[test]
    fn refusals_follow_grants_and_no_writable_parent_can_be_moved() {
        let Profile { mut text, parameters } = Profile::new(&paths("/w"), true);
        for (number, path) in parameters.iter().enumerate() {
            text = text.replace(&format!("(param \"P{number}\")"), &path.to_string_lossy());
        }
        let rules: Vec<_> = text[ALWAYS.len() + ONLINE.len()..].lines().collect();
        let expected = [
            "(allow file-write* (subpath /w))",
            "(allow file-write* (subpath /home/.npm))",
            "(deny file-write-unlink (literal /home/.npm))",
            "(deny file-write-unlink (literal /w))",
            "(deny file-write-unlink (literal /w/.git))",
            "(deny file-write* file-link (subpath /w/.git/hooks))",
            "(deny file-write* file-link (subpath /home/.npm/_npx))",
            "(deny file-clone (literal /))",
            "(deny file-clone (literal /home))",
            "(deny file-read* file-read-data file-write* file-link (subpath /home/.ssh))",
            "(deny network-outbound (remote unix-socket (subpath /home/.ssh)))",
        ];
        assert_eq!(rules, expected);
    }

    #[test]
    fn a_path_is_one_argument_and_never_part_of_the_profile() {
        let awkward = "/w \")) (allow default) ;\\\n{}=é";
        let [plain, arguments] = ["/w", awkward].map(|w| Profile::new(&paths(w), true).arguments());
        assert_eq!(arguments[..2], plain[..2]);
        assert_eq!(arguments[2], *format!("-DP0={awkward}"));
        assert_eq!((arguments.len(), arguments.last()), (plain.len(), Some(&"--".into())));
    }

    #[test]
    fn without_the_network_only_unix_sockets_are_granted() {
        let text = Profile::new(&paths("/w"), false).text;
        let grants: Vec<_> = text.lines().filter(|it| it.starts_with("(allow network")).collect();
        assert!(!grants.is_empty() && grants.iter().all(|it| it.ends_with(" unix-socket))")));
    }

    #[test]
    fn every_bracket_of_a_profile_is_closed() {
        for network in [true, false] {
            let text = Profile::new(&paths("/w"), network).text;
            let code: String = text.lines().filter(|line| !line.starts_with(';')).collect();
            let unquoted: String = code.split('"').step_by(2).collect();
            let depth = unquoted.chars().try_fold(0_u32, |depth, c| match c {
                '(' => Some(depth + 1),
                ')' => depth.checked_sub(1),
                _ => Some(depth),
            });
            assert_eq!(depth, Some(0));
        }
    }
}
