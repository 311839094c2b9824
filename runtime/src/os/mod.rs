//! What the profiler needs of the operating system, beyond the standard library.

pub mod bell;
pub mod copies;
#[cfg(unix)]
pub mod descriptor;
pub mod launcher;
#[cfg(unix)]
pub mod module;
pub mod pages;
#[cfg_attr(
    not(all(
        target_os = "linux",
        target_env = "gnu",
        any(target_arch = "x86_64", target_arch = "aarch64")
    )),
    path = "no_rescue.rs"
)]
pub mod rescue;
#[cfg(unix)]
pub mod signal;
#[cfg(unix)]
pub mod signal_mask;
#[cfg(unix)]
pub mod stack;
pub mod stderr;
#[cfg(target_os = "linux")]
pub mod stop_signal;
#[cfg(target_os = "linux")]
pub mod tasks;
pub mod thread;
pub mod thread_name;
pub mod usage;

#[cfg(not(unix))]
pub mod signal_mask {
    pub fn without_write_signals<T>(write: impl FnOnce() -> T) -> T {
        write()
    }
}
