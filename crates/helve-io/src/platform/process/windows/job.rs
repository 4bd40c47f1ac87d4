//! Our end of one command: its two streams, and its job object.

use std::{
    any::Any,
    ffi::OsString,
    fs::File,
    io::{self, Read},
    os::windows::{
        ffi::OsStringExt,
        io::{AsRawHandle, BorrowedHandle, FromRawHandle},
    },
    process::{Child, Command, ExitStatus},
    ptr::{null, null_mut},
    sync::{Arc, Weak},
    thread::sleep,
    time::{Duration, Instant},
};

use windows_sys::Win32::{
    Storage::FileSystem::GetFinalPathNameByHandleW,
    System::Pipes::{CreatePipe, PeekNamedPipe},
};

use super::{
    check,
    tree::{KILL_WAIT, TICK, Tree},
};

/// A pipe cannot be waited on, so it has room for what a command prints between two looks.
const PIPE_BYTES: u32 = 1 << 20;
/// The longest path, with its NUL.
const PATH_UNITS: u32 = 32_768;

#[derive(Debug)]
pub struct Job {
    program: Child,
    tree: Arc<Tree>,
    /// Until they end.
    pipes: [Option<File>; 2],
    status: Option<ExitStatus>,
    is_over: bool,
    held: Vec<Box<dyn Any + Send>>,
}

impl Job {
    /// Starts `command` in the open folder `cwd`, with the input that it has been given.
    pub fn start(mut command: Command, cwd: BorrowedHandle<'_>) -> io::Result<Self> {
        let folder = path_of(cwd)?;
        // It would say so, and carry on in the Windows folder.
        if runs_in_cmd(&command) && folder.as_encoded_bytes().starts_with(br"\\?\UNC\") {
            return Err(io::Error::other("cmd.exe cannot run in a folder on a network share"));
        }
        let (stdout, stderr) = (pipe()?, pipe()?);
        command.stdout(stdout.1).stderr(stderr.1).current_dir(folder);
        let tree = Arc::new(Tree::prepare(&mut command)?);
        let program = command.spawn()?;
        // SAFETY: `program` keeps the handle open.
        unsafe { tree.adopt(program.as_raw_handle(), program.id()) }?;
        let pipes = [Some(stdout.0), Some(stderr.0)];
        Ok(Self { program, tree, pipes, status: None, is_over: false, held: Vec::new() })
    }

    pub fn hold(&mut self, value: impl Send + 'static) {
        self.held.push(Box::new(value));
    }

    pub fn pump(
        &mut self,
        wait: Option<Duration>,
        mut sink: impl FnMut(usize, &[u8]),
    ) -> io::Result<()> {
        let (started, before) = (Instant::now(), (self.status, self.has_open_streams()));
        loop {
            self.status = self.program.try_wait()?;
            self.is_over = self.status.is_some() && self.tree.is_empty();
            let has_printed = self.read(&mut sink);
            let has_changed = before != (self.status, self.has_open_streams());
            let is_late = wait.is_some_and(|wait| started.elapsed() >= wait);
            if has_printed || has_changed || self.is_over || is_late {
                return Ok(());
            }
            sleep(TICK);
        }
    }

    pub fn flush(&mut self, sink: impl FnMut(usize, &[u8])) {
        self.read(sink);
    }

    /// Gives `sink` what each pipe holds, and says whether there was anything.
    fn read(&mut self, mut sink: impl FnMut(usize, &[u8])) -> bool {
        let mut has_printed = false;
        for (stream, pipe) in self.pipes.iter_mut().enumerate() {
            match pipe.as_mut().map(waiting_bytes) {
                Some(Ok(bytes)) if !bytes.is_empty() => {
                    sink(stream, &bytes);
                    has_printed = true;
                }
                Some(Err(_)) => *pipe = None,
                _ => {}
            }
        }
        has_printed
    }

    pub fn status(&self) -> Option<ExitStatus> {
        self.status
    }

    pub fn has_open_streams(&self) -> bool {
        self.pipes.iter().any(Option::is_some)
    }

    pub fn is_over(&self) -> bool {
        self.is_over
    }

    pub fn stop(&self) {
        self.tree.stop();
    }

    pub fn handle(&self) -> JobHandle {
        JobHandle(Arc::downgrade(&self.tree))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.stop();
        let started = Instant::now();
        while !self.tree.is_empty() && started.elapsed() < KILL_WAIT {
            sleep(TICK);
        }
    }
}

#[derive(Debug)]
pub struct JobHandle(Weak<Tree>);

impl JobHandle {
    pub fn is_dropped(&self) -> bool {
        self.0.strong_count() == 0
    }

    pub fn stop(&self) {
        self.0.upgrade().inspect(|tree| tree.stop());
    }
}

/// The end to read, and the end to write.
fn pipe() -> io::Result<(File, File)> {
    let (mut from, mut to) = (null_mut(), null_mut());
    // SAFETY: on success both handles are new, and nothing else owns them.
    unsafe {
        check(CreatePipe(&raw mut from, &raw mut to, null(), PIPE_BYTES))?;
        Ok((File::from_raw_handle(from), File::from_raw_handle(to)))
    }
}

/// What can be read without blocking. Fails once the pipe has ended.
fn waiting_bytes(pipe: &mut File) -> io::Result<Vec<u8>> {
    let mut count = 0;
    // SAFETY: the handle is open, and each null stands for a result that is not wanted.
    check(unsafe {
        PeekNamedPipe(pipe.as_raw_handle(), null_mut(), 0, null_mut(), &raw mut count, null_mut())
    })?;
    let mut bytes = vec![0; count.min(2 * PIPE_BYTES) as usize];
    pipe.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn runs_in_cmd(command: &Command) -> bool {
    let program = command.get_program().to_string_lossy().to_ascii_lowercase();
    [r"\cmd.exe", ".cmd", ".bat"].iter().any(|end| program.ends_with(end))
}

fn path_of(folder: BorrowedHandle<'_>) -> io::Result<OsString> {
    let mut path = vec![0; PATH_UNITS as usize];
    // SAFETY: the handle is open, and the buffer has the length given.
    let length = unsafe {
        GetFinalPathNameByHandleW(folder.as_raw_handle(), path.as_mut_ptr(), PATH_UNITS, 0)
    };
    check(length.cast_signed())?;
    Ok(OsString::from_wide(path.get(..length as usize).ok_or(io::ErrorKind::InvalidFilename)?))
}
