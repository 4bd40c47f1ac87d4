//! One JSON line for each call.

use std::{
    collections::VecDeque,
    fs::File,
    io::{self, Read, Seek, SeekFrom, Write},
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use helve_io::file;
use serde::Serialize;
use serde_json::Value;

use crate::{Ran, Usage, text};

/// The format of a line. A later one may add fields without changing this.
pub(crate) const VERSION: u32 = 1;
/// The room that a call needs for its line, apart from its arguments.
const LINE_BYTES: usize = 1_024;

/// A file to which [`ToolsetBuilder::audit`](crate::ToolsetBuilder::audit) appends a line for each
/// call, refused ones too, before the call is answered. Several processes may share one.
///
/// A call that cannot be recorded fails: before it runs, where that can be known.
#[derive(Clone, Debug)]
pub struct AuditLog {
    writer: Arc<Mutex<Writer>>,
    arguments: bool,
}

#[derive(Debug)]
struct Writer {
    path: PathBuf,
    file: File,
    /// Set while the file may end in half a line, which the next must not be joined to.
    is_torn: bool,
    /// Lines that could not be written. No call starts until they are, which bounds them.
    backlog: VecDeque<String>,
}

#[derive(Serialize)]
pub(crate) struct Line<'a> {
    pub(crate) version: u32,
    pub(crate) time: String,
    pub(crate) caller: Option<&'a str>,
    pub(crate) tool: &'a str,
    pub(crate) code: &'a str,
    pub(crate) ran: Ran,
    pub(crate) duration_ms: f64,
    pub(crate) cost: Usage,
    pub(crate) call_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) run_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) session_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) trace_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) arguments: Option<&'a Value>,
}

impl AuditLog {
    /// Opens the file for appending. A new one can be read by its owner only.
    ///
    /// # Errors
    /// If it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let writer = Writer::open(path).map_err(|error| {
            let message = format!("the audit log {} cannot be opened: {error}", path.display());
            io::Error::new(error.kind(), message)
        })?;
        Ok(Self { writer: Arc::new(Mutex::new(writer)), arguments: false })
    }

    /// Whether lines hold the arguments, which may be private. They do not by default.
    #[must_use]
    pub fn arguments(mut self, arguments: bool) -> Self {
        self.arguments = arguments;
        self
    }

    /// Fails if the line of a call with these arguments could not be written now.
    pub(crate) fn check(&self, arguments: &Value) -> io::Result<()> {
        let bytes = LINE_BYTES + if self.arguments { arguments.to_string().len() } else { 0 };
        let mut writer = self.writer();
        writer.catch_up()?;
        writer.make_room(bytes)
    }

    /// Fails if an earlier call's line still cannot be written.
    pub(crate) fn catch_up(&self) -> io::Result<()> {
        self.writer().catch_up()
    }

    pub(crate) fn append(&self, mut line: Line<'_>) -> io::Result<()> {
        line.arguments.take_if(|_| !self.arguments);
        // Escaped, so that no reader splits the line and no terminal acts on it.
        let json = text::escape_hidden(&serde_json::to_string(&line)?);
        let mut writer = self.writer();
        let written = writer.catch_up().and_then(|()| writer.write(&json));
        if let Err(error) = &written {
            let _ = writeln!(
                io::stderr(),
                "the audit log cannot be written ({error}); its line is: {json}"
            );
            // Refusals have no bound, and one is enough to show when the log works again.
            if line.ran != Ran::No || writer.backlog.is_empty() {
                writer.backlog.push_back(json);
            }
        }
        written
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        self.writer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Writer {
    fn open(path: &Path) -> io::Result<Self> {
        let file = file::open_private(path, File::options().append(true))?;
        let is_torn = file.metadata()?.is_file() && last_byte(path).is_ok_and(|byte| byte != b'\n');
        Ok(Self { path: std::path::absolute(path)?, file, is_torn, backlog: VecDeque::new() })
    }

    fn make_room(&mut self, bytes: usize) -> io::Result<()> {
        let mut metadata = self.file.metadata()?;
        // Writing to a file that was removed succeeds, and nobody could read it.
        if file::is_removed(&metadata) {
            Self { file: self.file, is_torn: self.is_torn, .. } = Self::open(&self.path)?;
            metadata = self.file.metadata()?;
        }
        file::make_room(&self.file, &metadata, bytes as u64)
    }

    fn catch_up(&mut self) -> io::Result<()> {
        while let Some(json) = self.backlog.pop_front() {
            if let Err(error) = self.write(&json) {
                self.backlog.push_front(json);
                return Err(error);
            }
        }
        Ok(())
    }

    /// One write in append mode keeps lines from several processes whole.
    fn write(&mut self, json: &str) -> io::Result<()> {
        self.make_room(json.len() + 2)?;
        let line = format!("{}{json}\n", if self.is_torn { "\n" } else { "" });
        let written = self.file.write_all(line.as_bytes());
        self.is_torn = written.is_err();
        written
    }
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte)?;
    Ok(byte[0])
}
