//! What is remembered of a message between the call that posts it and the one that completes it.

use super::peers::Peers;
use crate::measures::MessageBytes;
use crate::profile::Message;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

pub enum Pending {
    /// While it is active, it has the row that its bytes will count for.
    Receive(Peers, Option<MessageBytes>),
    PersistentSend(Option<Message>),
}

/// A handle is a pointer or an integer.
pub struct ByHandle<T> {
    items: Mutex<FxHashMap<usize, T>>,
    length: AtomicUsize,
}

impl<T> ByHandle<T> {
    pub const fn new() -> Self {
        ByHandle {
            items: Mutex::new(FxHashMap::with_hasher(FxBuildHasher)),
            length: AtomicUsize::new(0),
        }
    }

    /// It takes no lock.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.length.load(Relaxed) == 0
    }

    #[inline]
    pub fn with<R>(&self, work: impl FnOnce(&mut FxHashMap<usize, T>) -> R) -> R {
        let mut items = self.items.lock().unwrap_or_else(PoisonError::into_inner);
        let result = work(&mut items);
        self.length.store(items.len(), Relaxed);
        result
    }

    #[inline]
    pub fn put(&self, handle: usize, item: T) {
        self.with(|items| items.insert(handle, item));
    }

    #[inline]
    pub fn take(&self, handle: usize) -> Option<T> {
        (!self.is_empty()).then(|| self.with(|items| items.remove(&handle)))?
    }
}
