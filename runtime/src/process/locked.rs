//! A lock that outlives the thread that holds it. That thread may crash, and a forked child has
//! none of its parent's other threads.

use crate::os::thread;
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

pub struct Locked<T> {
    mutex: UnsafeCell<Mutex<T>>,
    holder: AtomicUsize,
}

// SAFETY: it is a `Mutex`, except in `replace_if_held`, whose caller makes sure of being alone.
unsafe impl<T: Send> Sync for Locked<T> {}

impl<T> Locked<T> {
    pub const fn new(value: T) -> Self {
        Locked { mutex: UnsafeCell::new(Mutex::new(value)), holder: AtomicUsize::new(0) }
    }

    fn mutex(&self) -> &Mutex<T> {
        // SAFETY: only `replace_if_held` writes to it.
        unsafe { &*self.mutex.get() }
    }

    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut T) -> R) -> R {
        let mut value = self.mutex().lock().unwrap_or_else(PoisonError::into_inner);
        self.holder.store(thread::id(), Relaxed);
        let result = work(&mut value);
        self.holder.store(0, Relaxed);
        result
    }

    #[cfg(unix)]
    pub fn is_held_here(&self) -> bool {
        self.holder.load(Relaxed) == thread::id()
    }

    /// Gives up a value that may be half changed. Returns whether it was held.
    ///
    /// # Safety
    /// No thread that holds the lock or waits for it will ever go on.
    #[cfg(unix)]
    pub unsafe fn replace_if_held(&self, fresh: impl FnOnce() -> T) -> bool {
        let is_held = matches!(self.mutex().try_lock(), Err(std::sync::TryLockError::WouldBlock));
        if is_held {
            // SAFETY: the caller's promise. The old value is not dropped.
            unsafe { self.mutex.get().write(Mutex::new(fresh())) };
            self.holder.store(0, Relaxed);
        }
        is_held
    }
}
