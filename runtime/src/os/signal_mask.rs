//! Keeps signals away from a thread for a while.

use libc::{c_int, sigset_t};
use std::mem::zeroed;
use std::ptr;

fn with_blocked<T>(signals: &sigset_t, work: impl FnOnce() -> T) -> T {
    // SAFETY: these calls change only this thread's mask, and the second puts it back.
    unsafe {
        let mut before = zeroed();
        libc::pthread_sigmask(libc::SIG_BLOCK, signals, &mut before);
        let result = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        result
    }
}

fn set_of(fill: impl FnOnce(*mut sigset_t) -> c_int) -> sigset_t {
    // SAFETY: all zeros is a valid, empty set.
    let mut set = unsafe { zeroed() };
    fill(&mut set);
    set
}

/// A thread that is spawned inside inherits the mask, and so never takes the program's signals.
pub fn all_blocked<T>(spawn: impl FnOnce() -> T) -> T {
    // SAFETY: `set` is valid to write.
    with_blocked(&set_of(|set| unsafe { libc::sigfillset(set) }), spawn)
}

/// For a handler. The thread's mask is put back when that returns.
pub fn block_all() {
    // SAFETY: the set is valid, and the call changes only this thread's mask.
    unsafe {
        libc::pthread_sigmask(
            libc::SIG_BLOCK,
            &set_of(|set| libc::sigfillset(set)),
            ptr::null_mut(),
        )
    };
}

pub fn unblock(signal: c_int) {
    // SAFETY: as above.
    unsafe {
        libc::pthread_sigmask(
            libc::SIG_UNBLOCK,
            &set_of(|set| libc::sigaddset(set, signal)),
            ptr::null_mut(),
        )
    };
}

fn is_pending(signal: c_int) -> bool {
    // SAFETY: the set is valid.
    unsafe { libc::sigismember(&set_of(|set| libc::sigpending(set)), signal) == 1 }
}

/// Makes a closed pipe or a limit on file size an error of our write, and not the program's death.
pub fn without_write_signals<T>(write: impl FnOnce() -> T) -> T {
    discarding(libc::SIGPIPE, || discarding(libc::SIGXFSZ, write))
}

fn discarding<T>(signal: c_int, work: impl FnOnce() -> T) -> T {
    // SAFETY: each set is valid, and `sigwait` returns at once for a pending signal.
    unsafe {
        let only = set_of(|set| libc::sigaddset(set, signal));
        with_blocked(&only, || {
            let (was_pending, result) = (is_pending(signal), work());
            if is_pending(signal) && !was_pending {
                libc::sigwait(&only, &mut 0);
            }
            result
        })
    }
}
