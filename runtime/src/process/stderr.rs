//! Writes to stderr in a way that cannot harm the program.

use std::io::{IsTerminal, Write};
use std::sync::{Mutex, PoisonError};

static KEPT: Mutex<Vec<String>> = Mutex::new(Vec::new());

pub fn warn(line: &str) {
    write(&format!("profiled: {}\n", crate::report::printable(line)));
}

/// A warning that also belongs in the profile. It is given once.
pub fn warn_and_keep(line: &str) {
    let mut kept = KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if !kept.iter().any(|known| known == line) {
        kept.push(line.to_owned());
        warn(line);
    }
}

pub fn kept() -> Vec<String> {
    KEPT.lock().unwrap_or_else(PoisonError::into_inner).clone()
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
    _ = super::signals::without_write_signals(|| stderr.write_all(text.as_bytes()));
}

#[cfg(not(unix))]
pub fn write(text: &str) {
    _ = std::io::stderr().write_all(text.as_bytes());
}
