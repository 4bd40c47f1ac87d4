use std::{
    io,
    path::{Component, Path, PathBuf},
};

/// Makes a path that a user typed absolute: `~` and `~/…` against the home directory, anything
/// else against the working directory.
///
/// `.` and `..` are removed without asking the file system, so the same file gets the same name
/// for a policy and for the tool that opens it. Symbolic links are not followed, and nothing is
/// confined.
///
/// # Errors
/// When the directory that the path needs is unknown.
pub fn resolve_user_path(path: impl AsRef<Path>) -> io::Result<PathBuf> {
    let path = helve_io::dirs::expand_tilde(path, std::env::home_dir)
        .ok_or_else(|| io::Error::other("`~` has no meaning: the home directory is unknown"))?;
    let absolute = if path.is_absolute() { path } else { std::env::current_dir()?.join(path) };
    let mut clean = PathBuf::new();
    for component in absolute.components() {
        match component {
            Component::ParentDir => drop(clean.pop()),
            Component::CurDir => {}
            other => clean.push(other),
        }
    }
    Ok(clean)
}
