//! A handler borrows a stack and an unwinder, so it needs next to nothing of the thread's own stack.
//! They go by the processor and not by the thread, so a new thread finds their caches warm.

use super::machine::on_stack;
use super::unwind::Unwinder;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr};

const COUNT: usize = 512;
/// A debug build takes about a third of it.
const STACK: usize = 192 * 1024;

/// All zeros has none made yet.
pub struct Workspaces([Workspace; COUNT]);

#[repr(align(64))]
struct Workspace {
    is_taken: AtomicBool,
    /// The stack, and above it the unwinder.
    pages: AtomicPtr<u8>,
}

/// It goes past the C library's `mmap`, in which UCX and Open MPI put hooks that take locks.
fn map(bytes: usize) -> *mut u8 {
    let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANON);
    // SAFETY: the system picks an address that is not in use.
    let start =
        unsafe { libc::syscall(libc::SYS_mmap, 0_usize, bytes, access, flags, -1, 0_usize) };
    start.max(0) as *mut u8
}

impl Workspaces {
    /// Does nothing if all are taken, or there is no memory for one. All signals must be blocked:
    /// the kernel would take the thread's signal stack for free while we are on another.
    pub fn with(&self, mut work: impl FnMut(&mut Unwinder)) {
        // SAFETY: it only asks.
        let first = unsafe { libc::sched_getcpu() }.max(0) as usize;
        let mut all = (first..first + COUNT).map(|at| &self.0[at % COUNT]);
        let Some(own) = all.find(|one| !one.is_taken.swap(true, Acquire)) else { return };
        if own.pages.load(Relaxed).is_null() {
            own.pages.store(map(STACK + size_of::<Unwinder>()), Relaxed);
        }
        let start = own.pages.load(Relaxed);
        if !start.is_null() {
            // SAFETY: the pages are ours until the flag is cleared, and zeros are a valid unwinder.
            unsafe {
                let top = start.add(STACK);
                on_stack(top, &mut || work(&mut *top.cast()));
            }
        }
        own.is_taken.store(false, Release);
    }
}
