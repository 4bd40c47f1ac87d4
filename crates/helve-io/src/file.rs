//! Files that only their owner may read, and replacing a file all at once.

use std::fs::{self, File, Metadata};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::platform::file::copy_owner;
pub use crate::platform::file::{create_private_folder, is_removed, make_room, private};

/// Who may use a new file.
#[derive(Debug)]
pub enum Access {
    /// Whoever may use any new file of this process.
    Default,
    /// Its owner alone.
    Private,
    /// Whoever may use this other file.
    Like(Metadata),
}

/// A file that is to take another's place. It is removed unless it does.
#[derive(Debug)]
pub struct Draft(PathBuf);

impl Draft {
    /// Puts `bytes` on the disk at `path`, which must be beside the file to replace, and no other
    /// writer's. What a killed writer left there is discarded.
    pub fn write(path: PathBuf, bytes: &[u8], access: Access) -> io::Result<Self> {
        let mut options = match access {
            Access::Default => File::options(),
            Access::Private | Access::Like(_) => private(),
        };
        let _ = fs::remove_file(&path);
        let mut file = options.write(true).create_new(true).open(&path)?;
        let draft = Self(path);
        file.write_all(bytes)?;
        if let Access::Like(other) = access {
            copy_owner(&other, &file);
            file.set_permissions(other.permissions())?;
        }
        file.sync_all()?;
        Ok(draft)
    }

    /// Takes the place of `target`, whose readers see all of the old file or all of the new.
    pub fn replace(self, target: &Path) -> io::Result<()> {
        fs::rename(&self.0, target)?;
        // Not every system can flush a folder, and the file is whole either way.
        let _ = target.parent().map(|folder| File::open(folder)?.sync_all());
        Ok(())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.0);
    }
}
