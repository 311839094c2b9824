//! A thread's name, for its first region.
//!
//! The standard library knows the whole name of a thread that it has started. But asking it allocates
//! on any other thread, and panics on one that is ending. The system knows only the first 15 bytes,
//! and gives a thread with no name that of its creator.

use std::sync::OnceLock;

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub enum Name<'a> {
    Main,
    Given(&'a str),
    /// The system's name, for a thread that is not the standard library's or is ending.
    Rough(&'a str),
    None,
}

type SystemName = [u8; 16];

/// What the profiler has found at its start.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
struct Process {
    name: SystemName,
    /// Rust's runtime then gives each thread a signal stack for as long as the thread's own code runs.
    has_rust_runtime: bool,
}

#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Names(OnceLock<Process>);

#[cfg(target_os = "linux")]
fn own_system_name() -> SystemName {
    let mut name = [0; _];
    // SAFETY: the call fills in 16 bytes at most.
    unsafe { libc::prctl(libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

impl Names {
    pub const fn new() -> Self {
        Names(OnceLock::new())
    }

    /// Before any handler of ours is set.
    pub fn start(&self) {
        #[cfg(target_os = "linux")]
        if let Ok(text) = std::fs::read("/proc/self/comm") {
            let mut name = [0; _];
            name.iter_mut().zip(text.trim_ascii_end()).for_each(|(byte, letter)| *byte = *letter);
            let overflow = super::signal::Action::of(libc::SIGSEGV);
            let has_rust_runtime =
                overflow.has(libc::SA_ONSTACK) && super::module::is_ours(overflow.handler as _);
            _ = self.0.set(Process { name, has_rust_runtime });
        }
    }

    /// `has_ended` is true once the thread's destructors are known to be running.
    pub fn with_own<T>(&self, has_ended: bool, work: impl FnOnce(Name) -> T) -> T {
        #[cfg(target_os = "linux")]
        if super::tasks::own_id() as u32 == std::process::id() {
            return work(Name::Main);
        } else if let Some(process) = self.0.get() {
            let (own, is_running_rust) =
                (own_system_name(), || super::stack::signal_stack_size() > 0);
            let is_safe_to_ask = match process.has_rust_runtime {
                true => is_running_rust(),
                false => own != process.name && cfg!(panic = "unwind"),
            };
            if has_ended || !is_safe_to_ask {
                let name = own.split(|&byte| byte == 0).next().filter(|_| own != process.name);
                let name = name.and_then(|name| name.utf8_chunks().next());
                return work(name.map_or(Name::None, |name| Name::Rough(name.valid())));
            }
        }
        let thread =
            (!has_ended).then(|| std::panic::catch_unwind(std::thread::current).ok()).flatten();
        work(match thread.as_ref().and_then(|thread| thread.name()) {
            Some("main") if cfg!(not(target_os = "linux")) => Name::Main,
            name => name.map_or(Name::None, Name::Given),
        })
    }
}
