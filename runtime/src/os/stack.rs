//! Stacks beside a thread's own. A handler of a stack overflow needs one to run on.

use super::pages;
use std::ffi::c_void;
use std::ptr::{self, NonNull};

/// The part below the stack that cannot be touched. It is a whole number of pages on any system.
const GUARD: usize = 64 * 1024;

pub struct Stack {
    mapping: NonNull<u8>,
    size: usize,
}

impl Stack {
    pub fn new(size: usize) -> Option<Self> {
        let mapping = pages::map(GUARD + size)?;
        // SAFETY: the pages have just been mapped.
        unsafe { libc::mprotect(mapping.as_ptr().cast(), GUARD, libc::PROT_NONE) };
        Some(Stack { mapping, size })
    }

    /// The lowest address.
    pub fn start(&self) -> *mut c_void {
        self.mapping.as_ptr().wrapping_add(GUARD).cast()
    }

    /// Has this thread's signal handlers run on it, until [`Stack::take_back`].
    pub fn lend_to_signals(&'static self) {
        let stack = libc::stack_t { ss_sp: self.start(), ss_size: self.size, ss_flags: 0 };
        // SAFETY: the stack is never freed, and its owner lends it to one thread at a time.
        unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
    }

    pub fn take_back(&self) {
        if let Some(lent) = signal_stack().filter(|lent| lent.ss_sp == self.start()) {
            // SAFETY: handlers then run on the thread's own stack.
            unsafe {
                libc::sigaltstack(
                    &libc::stack_t { ss_flags: libc::SS_DISABLE, ..lent },
                    ptr::null_mut(),
                )
            };
        }
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        // SAFETY: `new` has mapped the pages, and one that is lent is never dropped.
        unsafe { pages::unmap(self.mapping, GUARD + self.size) };
    }
}

fn signal_stack() -> Option<libc::stack_t> {
    // SAFETY: with no new stack, the call only fills in the old one.
    unsafe {
        let mut stack: libc::stack_t = std::mem::zeroed();
        (libc::sigaltstack(ptr::null(), &mut stack) == 0 && stack.ss_flags & libc::SS_DISABLE == 0)
            .then_some(stack)
    }
}

/// 0 if this thread has none.
pub fn signal_stack_size() -> usize {
    signal_stack().map_or(0, |stack| stack.ss_size)
}
