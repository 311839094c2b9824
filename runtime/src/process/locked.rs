//! A lock that outlives the thread that holds it. That thread may crash, and a forked child has
//! none of its parent's other threads.

use crate::os::thread;
use std::cell::UnsafeCell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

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

    /// Does `work` once the lock is free, or gives it `None` after `patience`.
    pub fn with_patience<R>(&self, patience: Duration, work: impl FnOnce(Option<&T>) -> R) -> R {
        let began = Instant::now();
        loop {
            match self.mutex().try_lock() {
                Ok(value) => return work(Some(&value)),
                Err(_) if began.elapsed() >= patience => return work(None),
                Err(_) => std::thread::sleep(Duration::from_micros(200)),
            }
        }
    }

    pub fn is_held_by(&self, thread: usize) -> bool {
        self.holder.load(Relaxed) == thread
    }

    /// Gives up a value that may be half changed.
    ///
    /// # Safety
    /// No thread that holds the lock or waits for it will ever go on.
    #[cfg(unix)]
    pub unsafe fn replace_if_held(&self, fresh: impl FnOnce() -> T) {
        if matches!(self.mutex().try_lock(), Err(std::sync::TryLockError::WouldBlock)) {
            // SAFETY: the caller's promise. The old value is not dropped.
            unsafe { self.mutex.get().write(Mutex::new(fresh())) };
            self.holder.store(0, Relaxed);
        }
    }
}
