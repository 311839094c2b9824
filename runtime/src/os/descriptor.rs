//! Which file a descriptor is open on. Nothing here allocates.

use std::ffi::c_int;
use std::fs::{File, Metadata};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::os::unix::fs::MetadataExt;

/// Shells and programs keep their output in low descriptors.
const SEARCHED: c_int = 256;

#[derive(Clone, Copy, PartialEq)]
pub struct FileId(u64, u64);

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        FileId(metadata.dev(), metadata.ino())
    }
}

/// A descriptor that is the program's.
#[derive(Clone, Copy, PartialEq)]
pub struct Descriptor(pub c_int);

impl Descriptor {
    pub fn file(self) -> ManuallyDrop<File> {
        // SAFETY: it is only borrowed. If it is closed, calls on it fail.
        ManuallyDrop::new(unsafe { File::from_raw_fd(self.0) })
    }

    pub fn id(self) -> Option<FileId> {
        self.file().metadata().ok().as_ref().map(FileId::of)
    }

    fn flags(self, which: c_int) -> c_int {
        // SAFETY: it only asks.
        unsafe { libc::fcntl(self.0, which) }
    }

    pub fn appends(self) -> bool {
        self.flags(libc::F_GETFL) & libc::O_APPEND != 0
    }

    /// The standard streams are not, but each file that Rust opens is.
    pub fn is_private(self) -> bool {
        self.flags(libc::F_GETFD) & libc::FD_CLOEXEC != 0
    }

    /// Those through which the program writes to a file.
    pub fn writing_to(file: FileId) -> impl Iterator<Item = Descriptor> {
        let writes = |one: &Descriptor| {
            [libc::O_WRONLY, libc::O_RDWR].contains(&(one.flags(libc::F_GETFL) & libc::O_ACCMODE))
        };
        (0..SEARCHED).map(Descriptor).filter(writes).filter(move |one| one.id() == Some(file))
    }
}
