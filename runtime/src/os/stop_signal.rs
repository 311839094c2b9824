//! The signal that stops the threads of a dying process. It is the one that the C library keeps for
//! `setuid`, so no program blocks it or waits for it. The library's own calls refuse it, and ours go
//! to the kernel.

use super::tasks;
use libc::{SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigtimedwait, c_int, syscall};
use std::ptr::null;

pub const NUMBER: c_int = 33;
const SET: u64 = 1 << (NUMBER - 1);
const SET_BYTES: usize = size_of::<u64>();

/// Gives it the handler that another signal has. There is no way back.
pub fn handle_like(signal: c_int) {
    let (mut action, none) = ([0_u64; 8], null::<u64>());
    // SAFETY: the kernel's action fits, and is handed back unchanged.
    unsafe {
        syscall(SYS_rt_sigaction, signal, none, action.as_mut_ptr(), SET_BYTES);
        syscall(SYS_rt_sigaction, NUMBER, action.as_ptr(), none, SET_BYTES);
    }
}

pub fn send_to_all_others() {
    tasks::signal_all_others(NUMBER);
}

pub fn block() {
    // SAFETY: it only reads the set.
    unsafe { syscall(SYS_rt_sigprocmask, libc::SIG_BLOCK, &SET, null::<u64>(), SET_BYTES) };
}

/// Unlike the classic signals, it queues up while it is blocked.
pub fn discard_pending() {
    let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it only reads the set and the time.
    while unsafe { syscall(SYS_rt_sigtimedwait, &SET, null::<u64>(), &at_once, SET_BYTES) } > 0 {}
}
