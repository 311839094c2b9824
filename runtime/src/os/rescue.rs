//! Runs work so that the process can go on if it crashes or runs out of memory. The work gets a
//! stack of its own, and the handler of the crash leaves that stack for good.

use super::stack::Stack;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicPtr, AtomicUsize};

const STACK: usize = 1 << 20;

pub struct Rescue {
    thread: AtomicUsize,
    back: AtomicPtr<libc::ucontext_t>,
}

impl Rescue {
    pub const IS_POSSIBLE: bool = true;

    pub const fn new() -> Self {
        Rescue { thread: AtomicUsize::new(0), back: AtomicPtr::new(std::ptr::null_mut()) }
    }

    /// `None` if the work has panicked or was abandoned. What it had allocated is then lost, and a
    /// lock that it held stays locked. Callers take turns.
    pub fn attempt<T>(&self, work: impl FnOnce() -> T) -> Option<T> {
        let (mut work, mut result) = (Some(work), None);
        self.run(&mut || {
            result = work.take().and_then(|work| catch_unwind(AssertUnwindSafe(work)).ok())
        });
        result
    }

    fn run(&self, mut work: &mut dyn FnMut()) {
        extern "C" fn enter(work: &mut &mut dyn FnMut()) {
            work();
        }
        let Some(stack) = Stack::new(STACK) else { return };
        // SAFETY: `enter` gets the argument that it expects, which glibc passes whole, and does not
        // unwind. `swapcontext` returns once: when `enter` does, or else by `abandon_if_here`.
        unsafe {
            // They are large, so they go at the far end of the new stack and not on this one.
            let (back, there) =
                (stack.start().cast(), stack.start().cast::<libc::ucontext_t>().add(1));
            libc::getcontext(there);
            ((*there).uc_stack.ss_sp, (*there).uc_stack.ss_size) = (stack.start(), STACK);
            (*there).uc_link = back;
            let enter = std::mem::transmute::<*const (), extern "C" fn()>(enter as *const ());
            libc::makecontext(there, enter, 1, &raw mut work);
            self.back.store(back, SeqCst);
            self.thread.store(super::thread::id(), SeqCst);
            libc::swapcontext(back, there);
        }
        self.thread.store(0, SeqCst);
    }

    /// For a forked child, where the thread of an attempt is gone and another may get its id.
    pub fn forget(&self) {
        self.thread.store(0, SeqCst);
    }

    /// For the handler of a crash. It returns only if this thread is not in an attempt.
    pub fn abandon_if_here(&self) {
        if self.thread.load(SeqCst) == super::thread::id() {
            // SAFETY: this thread is inside `run`, which has saved the context.
            unsafe { libc::setcontext(self.back.load(SeqCst)) };
        }
    }
}
