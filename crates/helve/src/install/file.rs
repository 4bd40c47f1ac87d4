//! Reading a text file, and replacing it all at once.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use helve_core::ToolResult;
use helve_io::file::{Access, Draft, retry_while_in_use};

use super::error::untouched;

/// Claude Code keeps history in its user's config, which can grow to tens of megabytes.
const MAX_BYTES: u64 = 64 << 20;
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// The file's text, or `None` if there is no such file.
pub(super) fn read(path: &Path) -> ToolResult<Option<String>> {
    let unreadable = |error| untouched(path, format!("it cannot be read: {error}"));
    match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => {}
        // Opening a named pipe would wait for ever.
        Ok(_) => return Err(untouched(path, "it is not a regular file")),
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) => return Err(unreadable(error)),
    }
    let mut bytes = Vec::new();
    let file = File::open(path).map_err(unreadable)?;
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(unreadable)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(untouched(path, format!("it is over the limit of {MAX_BYTES} bytes")));
    }
    // UTF-16 with no byte order mark can pass for UTF-8, but for its zeros.
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    text.map(Some).ok_or_else(|| untouched(path, "it is not UTF-8 text; save it as UTF-8"))
}

/// A file's text as it was read and as it should be. `None` is no file.
pub(super) struct Change {
    pub(super) path: PathBuf,
    pub(super) before: Option<String>,
    pub(super) after: Option<String>,
    /// Whether a new file is for its owner alone.
    pub(super) is_private: bool,
}

impl Change {
    pub(super) fn differs(&self) -> bool {
        self.before != self.after
    }

    /// A rename would get past the mark that someone set to keep the file as it is.
    pub(super) fn check(&self) -> ToolResult<()> {
        if fs::metadata(&self.path).is_ok_and(|metadata| metadata.permissions().readonly()) {
            return Err(untouched(&self.path, "it is read-only"));
        }
        Ok(())
    }

    pub(super) fn apply(&self) -> ToolResult<()> {
        let unwritable = |error| untouched(&self.path, format!("it cannot be written: {error}"));
        let Some(text) = &self.after else {
            return retry_while_in_use(|| fs::remove_file(&self.path)).map_err(unwritable);
        };
        let target = follow_links(&self.path).map_err(unwritable)?;
        let draft = draft(&target, text, self.is_private).map_err(unwritable)?;
        // A running host may write its own config at any time.
        let mut now = Ok(None);
        let is_unchanged = || {
            now = read(&self.path);
            now.as_ref().is_ok_and(|now| *now == self.before)
        };
        if !draft.replace_if(&target, is_unchanged).map_err(unwritable)? {
            now?;
            return Err(untouched(&self.path, "another program has just changed it; try again"));
        }
        Ok(())
    }
}

/// Where a link leads, even if nothing is there yet.
pub(super) fn follow_links(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok(path) };
        path.pop();
        path.push(target);
    }
    Err(io::Error::other("too many symbolic links"))
}

fn draft(target: &Path, text: &str, is_private: bool) -> io::Result<Draft> {
    if let Some(folder) = target.parent() {
        fs::create_dir_all(folder)?;
    }
    let new = if is_private { Access::Private } else { Access::Default };
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let path = target.with_file_name(format!(".helve-{}-{now}.tmp", std::process::id()));
    Draft::write(path, text.as_bytes(), Access::like(target).unwrap_or(new))
}
