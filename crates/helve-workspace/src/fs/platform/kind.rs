//! The kinds of entry in a directory.

/// What a directory entry itself is.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    Directory,
    File,
    Symlink,
    /// A FIFO, a socket or a device.
    Special,
}

impl Kind {
    pub(crate) fn of(file_type: cap_std::fs::FileType) -> Self {
        match file_type {
            t if t.is_symlink() => Self::Symlink,
            t if t.is_dir() => Self::Directory,
            t if t.is_file() => Self::File,
            _ => Self::Special,
        }
    }
}
