//! Writes to stderr in a way that cannot harm the program.

#[cfg(unix)]
use super::descriptor::{Descriptor, FileId};
use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

pub fn warn(line: &str) {
    write(&format!("profiled: {}\n", crate::report::printable(line)));
}

/// Warnings that also belong in the profile. Each is given once.
pub struct Warnings(Mutex<Vec<String>>);

impl Warnings {
    pub const fn new() -> Self {
        Warnings(Mutex::new(Vec::new()))
    }

    pub fn give(&self, line: &str) {
        let mut given = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !given.iter().any(|known| known == line) {
            given.push(line.to_owned());
            warn(line);
        }
    }

    pub fn given(&self) -> Vec<String> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

pub fn takes_colour() -> bool {
    crate::report::wants_colour(std::io::stderr().is_terminal())
}

#[cfg(unix)]
const STDERR: Descriptor = Descriptor(libc::STDERR_FILENO);

/// What was there when the profiler started. It is a static as every layer may warn.
#[cfg(unix)]
static AT_THE_START: std::sync::OnceLock<Option<FileId>> = std::sync::OnceLock::new();

#[cfg(unix)]
pub fn remember() {
    AT_THE_START.get_or_init(|| STDERR.id());
}

/// A program that closes stderr gets its number for the next file that it opens, and our text must
/// not land in that. One that redirects stderr shows it by sharing the file or appending to it.
#[cfg(unix)]
pub fn is_stderr() -> bool {
    let Ok(metadata) = STDERR.file().metadata() else { return false };
    let file = FileId::of(&metadata);
    let is_redirected = || {
        let is_shared = || Descriptor::writing_to(file).any(|other| other != STDERR);
        !metadata.is_file() || STDERR.appends() || is_shared()
    };
    !STDERR.is_private()
        && (AT_THE_START.get().is_none_or(|&first| first == Some(file)) || is_redirected())
}

/// It goes past the standard library's lock, which a stopped thread may hold, and does not allocate.
#[cfg(unix)]
pub fn write(text: &str) {
    if is_stderr() {
        _ = super::signal_mask::without_write_signals(|| STDERR.file().write_all(text.as_bytes()));
    }
}

/// For a handler, which must not wait for a pipe that no one empties. The text is short.
#[cfg(unix)]
pub fn write_if_there_is_room(text: &[u8]) {
    let mut pipe = libc::pollfd { fd: STDERR.0, events: libc::POLLOUT, revents: 0 };
    // SAFETY: it only fills in `pipe`.
    if unsafe { libc::poll(&mut pipe, 1, 0) } == 1 && pipe.revents == libc::POLLOUT {
        _ = STDERR.file().write(text);
    }
}

#[cfg(not(unix))]
pub fn write(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}
