//! Writes to stderr in a way that cannot harm the program.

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

/// It goes past the standard library's lock, which a stopped thread may hold.
#[cfg(unix)]
pub fn write(text: &str) {
    use std::os::fd::FromRawFd;
    // SAFETY: the descriptor is only borrowed; if it is closed, the write fails.
    let mut stderr =
        std::mem::ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(libc::STDERR_FILENO) });
    _ = super::signal_mask::without_write_signals(|| stderr.write_all(text.as_bytes()));
}

#[cfg(not(unix))]
pub fn write(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}
