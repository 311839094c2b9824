//! Samples come by the signal that the C library keeps for `setuid`. No program handles it, blocks it
//! or waits for it, so every thread is sampled and SIGPROF stays the program's.

use crate::os::signal::Handler;
use libc::{SA_ONSTACK, SA_RESTART, SA_SIGINFO, c_int, c_void, siginfo_t};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

pub use crate::os::stop_signal::NUMBER;

/// The library's `sigaction` refuses the signal, so this is the kernel's.
#[repr(C)]
#[derive(Default)]
struct Action {
    handler: usize,
    flags: u64,
    restorer: usize,
    blocked: u64,
}

/// Returns the action that was there.
fn exchange(new: Option<&Action>) -> Action {
    let (mut old, new) = (Action::default(), new.map_or(std::ptr::null(), std::ptr::from_ref));
    // SAFETY: both have the kernel's layout, and our handler is async-signal-safe.
    unsafe { libc::syscall(libc::SYS_rt_sigaction, NUMBER, new, &mut old, size_of::<u64>()) };
    old
}

/// The handler that was there: the C library's, or that of another copy of the profiler.
pub struct Earlier(AtomicUsize);

impl Earlier {
    pub const fn new() -> Self {
        Earlier(AtomicUsize::new(0))
    }

    /// The library sets its handler when the first thread is made, so that must have happened.
    /// Returns whether `handler` now has the signal.
    pub fn replace(&self, handler: Handler) -> bool {
        let found = exchange(None);
        if [libc::SIG_DFL, libc::SIG_IGN].contains(&found.handler) {
            return false;
        }
        // A forked child has ours already.
        if self.0.compare_exchange(0, found.handler, SeqCst, SeqCst).is_ok() {
            let flags = found.flags | (SA_SIGINFO | SA_RESTART | SA_ONSTACK) as u64;
            exchange(Some(&Action {
                handler: handler as usize,
                flags,
                blocked: u64::MAX,
                ..found
            }));
        }
        true
    }

    /// It ignores the signals that are not its own.
    ///
    /// # Safety
    /// The arguments are those of the handler that [`Earlier::replace`] has set.
    pub unsafe fn call(&self, signal: c_int, info: *mut siginfo_t, context: *mut c_void) {
        // SAFETY: the library's handler and ours both have this type.
        unsafe { std::mem::transmute::<usize, Handler>(self.0.load(SeqCst))(signal, info, context) }
    }
}
