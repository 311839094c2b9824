//! What is remembered of a message between the call that posts it and the one that completes it.

use super::messages::{bytes_in, incoming, was_cancelled};
use super::peers::Peers;
use crate::measures::MessageBytes;
use crate::profile::Message;
use mpi_sys::MPI_Status;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, PoisonError};

pub enum Pending {
    /// While it is active, it has the row that its bytes will count for.
    Receive(Peers, Option<MessageBytes>),
    /// The same for a read from a file.
    Read(Option<MessageBytes>),
    /// A persistent send.
    Send(Message),
    /// Any other persistent request, with the bytes of each start.
    Fixed(u64),
}

impl Pending {
    /// What has come, and the row that it counts for. It is given once.
    ///
    /// # Safety
    /// MPI has filled in the status for this request.
    #[inline]
    pub unsafe fn complete(&mut self, status: &MPI_Status) -> Option<(MessageBytes, Message)> {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Pending::Receive(peers, row) => {
                    let row = row.take().filter(|_| !was_cancelled(status))?;
                    Some((row, incoming(status, peers)?))
                }
                Pending::Read(row) => row.take().map(|row| {
                    (row, Message { bytes: Some(bytes_in(status)), ..Message::default() })
                }),
                Pending::Send(_) | Pending::Fixed(_) => None,
            }
        }
    }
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
