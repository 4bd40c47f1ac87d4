//! One locked place: what is there, and what is to be.

use std::{cell::OnceCell, io::Read, path::Path};

use cap_std::fs::Metadata;
use helve_core::{
    ToolError, ToolResult,
    code::{DENIED, INVALID_INPUT},
    text::quote,
};

use crate::{
    code, error,
    fs::{Hashing, Resolved, Root, ignore::GIT, platform, spelling},
};

/// What Linux allows.
const MAX_TARGET_BYTES: usize = 4095;
const PIECE_BYTES: usize = 64 << 10;

pub(super) enum Change {
    Delete,
    /// `like` is the slot whose file lends its owner and mode; the own one if it is replaced.
    Put {
        body: Body,
        like: Option<usize>,
        executable: Option<bool>,
    },
}

pub(super) enum Body {
    Bytes(Vec<u8>),
    /// The bytes of the file that the new one is like, which need never be held in memory.
    Original,
    Symlink(Vec<u8>),
}

pub(crate) struct LockedFile {
    pub(super) place: Resolved,
    pub(super) change: Option<Change>,
    index: usize,
    in_git: bool,
    is_protected: bool,
    limit: u64,
    bytes: OnceCell<Vec<u8>>,
}

pub(super) fn is_in_git(root: &Root, path: &Path) -> bool {
    let path = path.strip_prefix(root.path()).unwrap_or(path);
    path.iter()
        .any(|name| name.eq_ignore_ascii_case(GIT) || spelling::may_be_same(name, GIT.as_ref()))
}

impl LockedFile {
    /// It holds at most `limit` bytes of the old file in memory.
    pub(super) fn new(root: &Root, place: Resolved, index: usize, limit: u64) -> Self {
        let in_git = is_in_git(root, &place.absolute) || is_in_git(root, Path::new(&place.given));
        let is_protected = root.protects(&place.absolute);
        Self { place, change: None, index, in_git, is_protected, limit, bytes: OnceCell::new() }
    }

    /// The path for results: relative to the root, with symlinks resolved.
    pub(crate) fn shown(&self) -> &str {
        self.place.shown()
    }

    /// The place as it was found, once locked.
    pub(crate) fn resolved(&self) -> &Resolved {
        &self.place
    }

    pub(crate) fn exists(&self) -> bool {
        self.place.metadata().is_some()
    }

    pub(crate) fn is_dir(&self) -> bool {
        self.place.metadata().is_some_and(Metadata::is_dir)
    }

    pub(crate) fn is_symlink(&self) -> bool {
        self.place.metadata().is_some_and(Metadata::is_symlink)
    }

    /// The old bytes of a file, or the target of a symlink. Fails if there is neither.
    pub(crate) fn read(&self) -> ToolResult<&[u8]> {
        if let Some(bytes) = self.bytes.get() {
            return Ok(bytes);
        }
        let bytes = self.read_afresh()?;
        Ok(self.bytes.get_or_init(|| bytes))
    }

    /// The hash of the old bytes, as `read_file` gives it, however many they are.
    pub(crate) fn hash(&self) -> ToolResult<String> {
        let hash = match self.read() {
            Err(error) if error.code() == code::TOO_LARGE => {
                Hashing::new(self.place.open_file()?.0).finish()
            }
            bytes => Hashing::new(bytes?).finish(),
        };
        hash.map_err(|error| error::io(&self.place.given, &error))
    }

    /// Fails if the place may not be changed. Staging asks too; a tool may ask sooner.
    pub(crate) fn require_writable(&self) -> ToolResult<()> {
        let given = &self.place.given;
        if self.in_git {
            let predicate = "is inside .git, which file tools do not change. Use git itself.";
            return Err(error::about(DENIED, given, predicate));
        }
        if self.is_protected {
            let predicate = "is protected, as programs outside the sandbox run what it says. The \
                user can open a folder with --add-dir DIR, or lift the sandbox with --no-sandbox.";
            return Err(error::about(DENIED, given, predicate));
        }
        if given.strip_suffix('.').unwrap_or(given).ends_with(std::path::is_separator) {
            return Err(error::about(code::NOT_A_FILE, given, "names a directory, not a file."));
        }
        match (self.place.parent(), self.place.metadata()) {
            (Some((dir, name)), Some(found))
                if found.is_file() && !platform::write::is_writable(dir, name, found) =>
            {
                let predicate = "is read-only. If it should change, make it writable first.";
                return Err(error::about(DENIED, given, predicate));
            }
            (_, Some(found)) if !found.is_dir() => self.require_entry()?,
            _ => {}
        }
        if !platform::write::takes_entries(self.place.deepest().0) {
            let predicate = format!(
                "cannot be written, because {} is not writable. Files are made, replaced and removed \
                 through their folder, so make it writable first.",
                self.folder()
            );
            return Err(error::about(DENIED, given, &predicate));
        }
        Ok(())
    }

    /// The deepest parent that exists, in words.
    pub(super) fn folder(&self) -> String {
        match Path::new(self.shown()).ancestors().nth(self.place.deepest().1.len()) {
            Some(path) if !path.as_os_str().is_empty() => {
                format!("the folder {}", quote(&path.to_string_lossy()))
            }
            _ => "the workspace's root folder".to_owned(),
        }
    }

    /// How many bytes [`read`](Self::read) would hold.
    pub(super) fn size_in_memory(&self) -> u64 {
        self.place.metadata().map(Metadata::len).filter(|size| *size <= self.limit).unwrap_or(0)
    }

    /// Stages a regular file with these bytes. One that is there lends its owner and mode.
    pub(crate) fn write(&mut self, bytes: Vec<u8>) -> ToolResult<()> {
        let like = self.place.metadata().is_some_and(Metadata::is_file).then_some(self.index);
        self.stage(Change::Put { body: Body::Bytes(bytes), like, executable: None })
    }

    /// The bytes that [`write`](Self::write) staged.
    pub(crate) fn staged(&self) -> Option<&[u8]> {
        match &self.change {
            Some(Change::Put { body: Body::Bytes(bytes), .. }) => Some(bytes),
            _ => None,
        }
    }

    pub(crate) fn symlink(&mut self, target: Vec<u8>) -> ToolResult<()> {
        self.stage(Change::Put { body: Body::Symlink(target), like: None, executable: None })
    }

    /// Stages a deletion. Directories that it leaves empty go too.
    pub(crate) fn delete(&mut self) -> ToolResult<()> {
        self.require_entry()?;
        self.stage(Change::Delete)
    }

    /// Stages a change of mode, of what is already staged or else of the file that is there.
    pub(crate) fn set_executable(&mut self, yes: bool) -> ToolResult<()> {
        if let Some(Change::Put { executable, .. }) = &mut self.change {
            *executable = Some(yes);
            return Ok(());
        }
        self.place.open_file()?;
        if self.place.metadata().is_some_and(|old| platform::write::is_executable(old) == yes) {
            return Ok(());
        }
        let like = Some(self.index);
        self.stage(Change::Put { body: Body::Original, like, executable: Some(yes) })
    }

    pub(super) fn stage(&mut self, change: Change) -> ToolResult<()> {
        self.require_writable()?;
        if let Change::Put { body: Body::Symlink(target), .. } = &change
            && (target.contains(&0) || !(1..=MAX_TARGET_BYTES).contains(&target.len()))
        {
            let predicate = format!(
                "is a symlink, so its text must be a path of 1 to {MAX_TARGET_BYTES} bytes, with no NUL."
            );
            return Err(error::about(INVALID_INPUT, &self.place.given, &predicate));
        }
        self.change = Some(change);
        Ok(())
    }

    /// Fails unless there is a regular file or a symlink.
    pub(super) fn require_entry(&self) -> ToolResult<()> {
        match self.place.metadata() {
            Some(found) if found.is_file() || found.is_symlink() => Ok(()),
            Some(_) => self.place.open_file().map(drop),
            None => Err(self.place.not_found()),
        }
    }

    /// Fails if a program that takes no lock has changed what was there.
    pub(super) fn recheck(&self) -> ToolResult<()> {
        let (Some((dir, name)), Some(old)) = (self.place.parent(), self.place.metadata()) else {
            return Ok(());
        };
        let stamp = |found: &Metadata| {
            let identity = platform::write::identity(found);
            (identity, found.len(), found.modified().ok(), found.permissions())
        };
        // Timestamps are coarse, so whatever was read is read again.
        let same = self.bytes.get().is_none_or(|old| self.still_holds(old))
            && dir.symlink_metadata(name).is_ok_and(|now| stamp(&now) == stamp(old));
        if same { Ok(()) } else { Err(self.conflict()) }
    }

    /// Compares a piece at a time, so as not to hold the file once more.
    fn still_holds(&self, old: &[u8]) -> bool {
        if self.is_symlink() {
            return self.read_afresh().is_ok_and(|now| now == old);
        }
        let Ok((mut file, _)) = self.place.open_file() else { return false };
        let mut buffer = vec![0; old.len().min(PIECE_BYTES)];
        old.chunks(PIECE_BYTES).all(|piece| {
            let now = &mut buffer[..piece.len()];
            file.read_exact(now).is_ok() && now == piece
        })
    }

    pub(super) fn conflict(&self) -> ToolError {
        let predicate = "was changed by another program during the call. Read it again and retry.";
        error::about(code::CONFLICT, &self.place.given, predicate)
    }

    fn read_afresh(&self) -> ToolResult<Vec<u8>> {
        let failed = |error| error::io(&self.place.given, &error);
        if let Some((dir, name)) = self.place.parent().filter(|_| self.is_symlink()) {
            let target = platform::read_link(dir, name).map_err(failed)?;
            return Ok(target.into_os_string().into_encoded_bytes());
        }
        let (file, metadata) = self.place.open_file()?;
        let mut bytes = Vec::new();
        if metadata.len() <= self.limit {
            bytes.reserve_exact(metadata.len() as usize);
            file.take(self.limit.saturating_add(1)).read_to_end(&mut bytes).map_err(failed)?;
        }
        let size = metadata.len().max(bytes.len() as u64);
        if size > self.limit {
            let advice = "Change it with a command, or raise MAX_FILE_BYTES.";
            return Err(error::too_large(&self.place.given, size, self.limit, advice));
        }
        Ok(bytes)
    }
}
