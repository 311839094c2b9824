//! What the profiler needs of the operating system, beyond the standard library.

pub mod copies;
pub mod launcher;
#[cfg(unix)]
pub mod signal_mask;
pub mod stderr;
pub mod thread;
pub mod usage;

#[cfg(not(unix))]
pub mod signal_mask {
    pub fn without_write_signals<T>(write: impl FnOnce() -> T) -> T {
        write()
    }

    pub fn all_blocked<T>(spawn: impl FnOnce() -> T) -> T {
        spawn()
    }
}
