//! The files of a package: reading them, zipping them and writing them.

use std::borrow::Cow;
use std::io::{self, Cursor, Write};
use std::path::Path;
use std::{fmt, fs};

use helve_core::text::quote;
use helve_core::{ToolError, ToolResult, code};
use helve_io::file::{Access, Draft};
use serde_json::Value;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, System, ZipWriter};

/// Each input is held in memory. No registry takes a file of this size.
const MAX_INPUT_BYTES: u64 = 1 << 30;

/// A file of the output folder, or of an archive.
pub(crate) struct File<'a> {
    /// Relative, with `/` between its parts.
    pub(crate) path: String,
    pub(super) bytes: Cow<'a, [u8]>,
    is_executable: bool,
}

impl<'a> File<'a> {
    pub(super) fn new(path: impl Into<String>, bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self { path: path.into(), bytes: bytes.into(), is_executable: false }
    }

    pub(super) fn json(path: impl Into<String>, value: &Value) -> Self {
        Self::new(path, format!("{value:#}\n").into_bytes())
    }

    /// A file that an archive marks as a program.
    pub(super) fn executable(path: impl Into<String>, bytes: &'a [u8]) -> Self {
        Self { is_executable: true, ..Self::new(path, bytes) }
    }

    /// An archive that does not depend on when or where it is made.
    pub(super) fn zip(path: String, entries: &[File<'_>]) -> ToolResult<Self> {
        let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
        for entry in entries {
            let options = SimpleFileOptions::default()
                .compression_method(CompressionMethod::Deflated)
                .last_modified_time(DateTime::default())
                .system(System::Unix)
                .unix_permissions(if entry.is_executable { 0o755 } else { 0o644 });
            archive.start_file(entry.path.as_str(), options)?;
            archive.write_all(&entry.bytes)?;
        }
        Ok(Self::new(path, archive.finish()?.into_inner()))
    }

    pub(crate) fn write(&self, folder: &Path) -> ToolResult<()> {
        let path = folder.join(&self.path);
        let write = || -> io::Result<()> {
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            let draft = path.with_added_extension(format!("{}.draft", std::process::id()));
            Draft::write(draft, &self.bytes, Access::Default)?.replace(&path)
        };
        write().map_err(|error| {
            ToolError::new(code::FAILED, format!("cannot write {}: {error}.", shown(&path)))
        })
    }
}

pub(super) fn read(path: &Path) -> ToolResult<Vec<u8>> {
    let read = || match fs::metadata(path)? {
        found if !found.is_file() => Err(io::Error::other("it is not a file")),
        found if found.len() > MAX_INPUT_BYTES => Err(io::Error::other("it is over 1 GiB")),
        _ => fs::read(path),
    };
    read().map_err(|error| refusal(format!("cannot read {}: {error}.", shown(path))))
}

pub(super) fn shown(path: &Path) -> String {
    quote(&path.to_string_lossy())
}

pub(super) fn refusal(message: impl fmt::Display) -> ToolError {
    ToolError::new(code::INVALID_INPUT, message.to_string())
}
