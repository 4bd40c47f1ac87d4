//! One JSON line for each call.

use std::{
    fs::{File, OpenOptions},
    io::{self, Read, Seek, SeekFrom, Write},
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use serde::Serialize;
use serde_json::Value;

use crate::{Caller, Ran, Record, ToolError, Usage, text};

/// The format of a line. A later one may add fields without changing this.
const VERSION: u32 = 1;

/// A file to which [`ToolsetBuilder::audit`](crate::ToolsetBuilder::audit) appends a line for each
/// call, refused ones too, before the call is answered. Several processes may share one.
#[derive(Clone, Debug)]
pub struct AuditLog {
    file: Arc<File>,
    /// Set while the file may end in half a line, which the next must not be joined to.
    is_torn: Arc<AtomicBool>,
    arguments: bool,
}

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    time: String,
    caller: Option<&'a str>,
    tool: &'a str,
    code: &'a str,
    ran: Ran,
    duration_ms: f64,
    cost: Usage,
    call_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    run_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    session_id: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    arguments: Option<&'a Value>,
}

impl AuditLog {
    /// Opens the file for appending. A new one can be read by its owner only.
    ///
    /// # Errors
    /// If it cannot be opened.
    pub fn open(path: impl AsRef<Path>) -> io::Result<Self> {
        let path = path.as_ref();
        let file = crate::platform::private(OpenOptions::new().append(true).create(true))
            .open(path)
            .map_err(|error| {
                io::Error::new(
                    error.kind(),
                    format!("the audit log {} cannot be opened: {error}", path.display()),
                )
            })?;
        let is_torn = file.metadata()?.is_file() && last_byte(path).is_ok_and(|byte| byte != b'\n');
        Ok(Self { file: Arc::new(file), is_torn: Arc::new(is_torn.into()), arguments: false })
    }

    /// Whether lines hold the arguments, which may be private. They do not by default.
    #[must_use]
    pub fn arguments(mut self, arguments: bool) -> Self {
        self.arguments = arguments;
        self
    }

    pub(crate) fn append(&self, record: &Record<'_>) {
        let error = record.outcome().error();
        let line = Line {
            version: VERSION,
            time: format!("{:.3}", jiff::Timestamp::now()),
            caller: record.caller().map(Caller::id),
            tool: record.name(),
            code: error.map_or("ok", ToolError::code),
            ran: error.map_or(Ran::Yes, ToolError::ran),
            duration_ms: record.duration().as_micros() as f64 / 1e3,
            cost: record.usage(),
            call_id: record.call_id(),
            run_id: record.run_id(),
            session_id: record.session_id(),
            arguments: self.arguments.then(|| record.arguments()),
        };
        let json = serde_json::to_string(&line).unwrap_or_default();
        let start = if self.is_torn.swap(false, Ordering::AcqRel) { "\n" } else { "" };
        // Escaped, so that no reader splits the line and no terminal acts on it. One write in append
        // mode keeps lines from several threads and processes whole.
        let line = format!("{start}{}\n", text::escape_hidden(&json));
        if let Err(error) = (&*self.file).write_all(line.as_bytes()) {
            self.is_torn.store(true, Ordering::Release);
            let _ = writeln!(
                io::stderr(),
                "the audit log cannot be written ({error}); its line is: {}",
                line.trim()
            );
        }
    }
}

fn last_byte(path: &Path) -> io::Result<u8> {
    let (mut file, mut byte) = (File::open(path)?, [0]);
    file.seek(SeekFrom::End(-1))?;
    file.read_exact(&mut byte)?;
    Ok(byte[0])
}
