//! Files that have access lists, and that cannot be replaced while another program has them open.

#![allow(unsafe_code, reason = "the standard library has no access lists and no named objects")]

use std::{
    ffi::{OsStr, c_void},
    fs::{self, File, Metadata, OpenOptions, TryLockError},
    io,
    os::windows::{
        ffi::OsStrExt,
        fs::OpenOptionsExt,
        io::{AsRawHandle, FromRawHandle, OwnedHandle},
    },
    path::Path,
    ptr::{null, null_mut},
};

use windows_sys::Win32::{
    Foundation::{
        ERROR_ACCESS_DENIED, ERROR_ALREADY_EXISTS, ERROR_DELETE_PENDING, ERROR_LOCK_VIOLATION,
        ERROR_SHARING_VIOLATION, ERROR_USER_MAPPED_FILE, GENERIC_WRITE, GetLastError,
        INVALID_HANDLE_VALUE, LocalFree, SetLastError,
    },
    Security::{
        Authorization::{
            ConvertSidToStringSidW, ConvertStringSecurityDescriptorToSecurityDescriptorW,
            GetSecurityInfo, SDDL_REVISION_1, SE_FILE_OBJECT,
        },
        DACL_SECURITY_INFORMATION, GetTokenInformation, PROTECTED_DACL_SECURITY_INFORMATION,
        SECURITY_ATTRIBUTES, SetFileSecurityW, TOKEN_QUERY, TOKEN_USER, TokenUser,
    },
    Storage::FileSystem::{
        BY_HANDLE_FILE_INFORMATION, CREATE_NEW, CreateFileW, FILE_ATTRIBUTE_NORMAL,
        FILE_FLAG_BACKUP_SEMANTICS, FILE_FLAG_OPEN_REPARSE_POINT, FILE_SHARE_DELETE,
        FILE_SHARE_READ, FILE_SHARE_WRITE, GetFileInformationByHandle,
    },
    System::Threading::{CreateMutexW, GetCurrentProcess, OpenProcessToken},
};

use crate::windows_path;

/// Opens a file. If it is missing, it is made for this user alone.
pub fn open_private(path: &Path, options: &mut OpenOptions) -> io::Result<File> {
    match (create_private(path).map(drop), options.create(false).open(path)) {
        (Err(cause), Err(error)) if error.kind() == io::ErrorKind::NotFound => Err(cause),
        (_, opened) => opened,
    }
}

/// Makes a file that must not exist, for this user alone.
pub(crate) fn create_private(path: &Path) -> io::Result<File> {
    create(path, &for_this_user("")?)
}

/// Makes a file that must not exist, with the access list of `other`.
pub fn create_like(path: &Path, other: &File) -> io::Result<File> {
    create(path, &access_of(other)?)
}

pub(crate) fn begin_like(path: &Path, other: &Path) -> io::Result<File> {
    create_like(path, &File::open(other)?)
}

/// The file has had its access list from the start.
pub(crate) fn finish_like(_: &File, _: &Metadata) -> io::Result<()> {
    Ok(())
}

/// Creates the folder, or closes an existing one to other users.
pub fn create_private_folder(path: &Path) -> io::Result<()> {
    fs::create_dir_all(path)?;
    let (descriptor, path) = (for_this_user("OICI")?, wide_path(path)?);
    let which = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
    // SAFETY: the path ends in NUL, and the descriptor outlives the call.
    check(unsafe { SetFileSecurityW(path.as_ptr(), which, descriptor.0) })
}

/// Whether an open file has lost its last name, which its metadata does not tell here.
pub fn is_removed(_: &Metadata) -> bool {
    false
}

/// The system cannot tell here whether an append would fail.
pub fn make_room(_: &File, _: &Metadata, _: u64) -> io::Result<()> {
    Ok(())
}

/// The cause in words, if the error may come from another program's use of the file.
pub(crate) fn in_use(error: &io::Error) -> Option<&'static str> {
    match u32::try_from(error.raw_os_error()?).ok()? {
        ERROR_SHARING_VIOLATION
        | ERROR_LOCK_VIOLATION
        | ERROR_USER_MAPPED_FILE
        | ERROR_DELETE_PENDING => Some("another program has it open"),
        // A rename onto an open file gives this.
        ERROR_ACCESS_DENIED => Some("another program has it open, or this user may not change it"),
        _ => None,
    }
}

/// A lock on a folder, which other processes see. It ends when it is dropped, or with the process.
///
/// Windows locks no folders. The lock is held by whoever has made an object with the folder's
/// identity for its name, and the object goes with its last handle.
#[derive(Debug)]
pub struct FolderLock {
    /// `None` if the folder has no identity to tell.
    name: Option<Vec<u16>>,
    object: Option<OwnedHandle>,
}

impl FolderLock {
    /// The lock of an open folder, not yet taken.
    pub fn of(folder: File) -> Self {
        let mut found = BY_HANDLE_FILE_INFORMATION::default();
        // SAFETY: the handle is open, and `found` is the structure that the call fills.
        let is_known =
            unsafe { GetFileInformationByHandle(folder.as_raw_handle(), &mut found) } != 0;
        let name = format!(
            r"Global\helve-folder-{:x}-{:x}-{:x}",
            found.dwVolumeSerialNumber, found.nFileIndexHigh, found.nFileIndexLow
        );
        Self { name: is_known.then(|| wide(name)), object: None }
    }

    /// The lock of the folder at `path`, not yet taken.
    pub fn at(path: &Path) -> io::Result<Self> {
        open_entry(path).map(Self::of)
    }

    /// Takes the lock, unless another holds it.
    pub fn try_lock(&mut self) -> Result<(), TryLockError> {
        let name =
            self.name.as_ref().ok_or(TryLockError::Error(io::ErrorKind::Unsupported.into()))?;
        // SAFETY: the name ends in NUL, and a handle that is not null is ours to close.
        let (object, code) = unsafe {
            SetLastError(0);
            let (handle, code) = (CreateMutexW(null(), 0, name.as_ptr()), GetLastError());
            ((!handle.is_null()).then(|| OwnedHandle::from_raw_handle(handle)), code)
        };
        match (object, code) {
            // The second is another user's.
            (_, ERROR_ALREADY_EXISTS) | (None, ERROR_ACCESS_DENIED) => {
                Err(TryLockError::WouldBlock)
            }
            (None, _) => Err(TryLockError::Error(io::Error::from_raw_os_error(code.cast_signed()))),
            (object, _) => {
                self.object = object;
                Ok(())
            }
        }
    }
}

/// Opens a file or a folder.
fn open_entry(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(FILE_FLAG_BACKUP_SEMANTICS).open(path)
}

/// Memory that the system has given us to free.
struct Local(*mut c_void);

impl Local {
    /// # Safety
    /// It must hold UTF-16 that ends in NUL.
    unsafe fn text(&self) -> String {
        // SAFETY: nothing is read after the NUL.
        let units = (0..).map(|at| unsafe { *self.0.cast::<u16>().add(at) });
        String::from_utf16_lossy(&Vec::from_iter(units.take_while(|unit| *unit != 0)))
    }
}

impl Drop for Local {
    fn drop(&mut self) {
        // SAFETY: the pointer is null, or came from a call that asks for `LocalFree`.
        unsafe { LocalFree(self.0) };
    }
}

/// A security descriptor that admits this user alone, and takes nothing from the parent folder.
fn for_this_user(inheritance: &str) -> io::Result<Local> {
    let text = wide(format!("D:P(A;{inheritance};FA;;;{})", this_user()?));
    let mut descriptor = Local(null_mut());
    // SAFETY: the text ends in NUL.
    check(unsafe {
        ConvertStringSecurityDescriptorToSecurityDescriptorW(
            text.as_ptr(),
            SDDL_REVISION_1,
            &mut descriptor.0,
            null_mut(),
        )
    })?;
    Ok(descriptor)
}

/// The security identifier of this process's user, as text.
fn this_user() -> io::Result<String> {
    // An identifier has at most 68 bytes.
    let (mut token, mut user, mut size) = (null_mut(), [0_u64; 16], 0);
    let mut text = Local(null_mut());
    // SAFETY: `user` is aligned for a `TOKEN_USER`, has the size given, and outlives the pointer
    // into it. The token is ours to close.
    unsafe {
        check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &mut token))?;
        let _token = OwnedHandle::from_raw_handle(token);
        let room = size_of_val(&user) as u32;
        check(GetTokenInformation(token, TokenUser, user.as_mut_ptr().cast(), room, &mut size))?;
        let id = (*user.as_ptr().cast::<TOKEN_USER>()).User.Sid;
        check(ConvertSidToStringSidW(id, (&raw mut text.0).cast()))?;
        Ok(text.text())
    }
}

/// A security descriptor with the file's access list.
fn access_of(file: &File) -> io::Result<Local> {
    let mut descriptor = Local(null_mut());
    // SAFETY: the handle is open, and each part that is not wanted may be null.
    status(unsafe {
        GetSecurityInfo(
            file.as_raw_handle(),
            SE_FILE_OBJECT,
            DACL_SECURITY_INFORMATION,
            null_mut(),
            null_mut(),
            null_mut(),
            null_mut(),
            &mut descriptor.0,
        )
    })?;
    Ok(descriptor)
}

fn create(path: &Path, descriptor: &Local) -> io::Result<File> {
    let path = wide_path(path)?;
    let security = SECURITY_ATTRIBUTES {
        nLength: size_of::<SECURITY_ATTRIBUTES>() as u32,
        lpSecurityDescriptor: descriptor.0,
        bInheritHandle: 0,
    };
    let share = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE;
    let flags = FILE_ATTRIBUTE_NORMAL | FILE_FLAG_OPEN_REPARSE_POINT;
    // SAFETY: the path ends in NUL, the descriptor outlives the call, and a valid handle is ours.
    unsafe {
        match CreateFileW(
            path.as_ptr(),
            GENERIC_WRITE,
            share,
            &security,
            CREATE_NEW,
            flags,
            null_mut(),
        ) {
            INVALID_HANDLE_VALUE => Err(io::Error::last_os_error()),
            handle => Ok(File::from_raw_handle(handle)),
        }
    }
}

/// In the form that has no limit of 260 characters.
fn wide_path(path: &Path) -> io::Result<Vec<u16>> {
    let path = std::path::absolute(path)?;
    Ok(path
        .to_str()
        .and_then(|path| windows_path::verbatim(path).ok())
        .map_or_else(|| wide(&path), wide))
}

fn wide(text: impl AsRef<OsStr>) -> Vec<u16> {
    text.as_ref().encode_wide().chain([0]).collect()
}

fn check(succeeded: i32) -> io::Result<()> {
    if succeeded == 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

fn status(code: u32) -> io::Result<()> {
    if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code.cast_signed())) }
}

#[cfg(test)]
mod tests {
    use windows_sys::Win32::Security::Authorization::ConvertSecurityDescriptorToStringSecurityDescriptorW;

    use super::*;
    use crate::file::{Access, Draft};

    /// Whether the access list names everyone, all users or the administrators.
    fn admits_others(path: &Path) -> bool {
        let descriptor = access_of(&open_entry(path).unwrap()).unwrap();
        let mut text = Local(null_mut());
        // SAFETY: the descriptor is valid, and the call gives text that ends in NUL.
        let text = unsafe {
            check(ConvertSecurityDescriptorToStringSecurityDescriptorW(
                descriptor.0,
                SDDL_REVISION_1,
                DACL_SECURITY_INFORMATION,
                (&raw mut text.0).cast(),
                null_mut(),
            ))
            .unwrap();
            text.text()
        };
        [";WD)", ";AU)", ";BU)", ";BA)"].iter().any(|group| text.contains(group))
    }

    #[test]
    fn private_files_admit_no_group_and_a_replacement_keeps_the_access_list() {
        let folder = tempfile::tempdir().unwrap();
        let path = |name| folder.path().join(name);
        let write = |name, access| {
            Draft::write(path("new"), b"x", access).unwrap().replace(&path(name)).unwrap();
        };
        write("open", Access::Default);
        write("token", Access::Private);
        open_private(&path("log"), File::options().append(true)).unwrap();
        create_private_folder(&path("state/tokens")).unwrap();
        let all =
            || ["open", "token", "log", "state/tokens"].map(|name| admits_others(&path(name)));
        assert_eq!(all(), [true, false, false, false]);
        for name in ["open", "token"] {
            write(name, Access::like(&path(name)).unwrap());
        }
        assert_eq!(all(), [true, false, false, false]);
    }

    #[test]
    fn a_replace_waits_for_a_reader_and_then_names_the_cause() {
        let folder = tempfile::tempdir().unwrap();
        let target = folder.path().join("config");
        fs::write(&target, "old").unwrap();
        let draft = || Draft::write(folder.path().join("new"), b"new", Access::Default).unwrap();
        let mut reader = File::options().read(true).share_mode(FILE_SHARE_READ).open(&target).ok();
        let error = draft().replace(&target).unwrap_err().to_string();
        assert!(error.contains("another program has it open"), "{error}");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);

        let mut attempts = 0;
        let replaced = draft().replace_if(&target, || {
            attempts += 1;
            reader.take_if(|_| attempts == 3);
            true
        });
        assert!(replaced.unwrap() && attempts >= 3);
        assert_eq!(fs::read(&target).unwrap(), b"new");
    }

    #[test]
    fn a_folder_has_one_holder_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let [mut first, mut second] = [(); 2].map(|()| FolderLock::at(folder.path()).unwrap());
        first.try_lock().unwrap();
        assert!(matches!(second.try_lock(), Err(TryLockError::WouldBlock)));
        drop(first);
        second.try_lock().unwrap();
    }
}
