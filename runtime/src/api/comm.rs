//! Communication of any transport, in the same views as MPI's.

use crate::backend;
use crate::values::Count;
use core::time::Duration;

/// Times one operation, until the guard is dropped. It is a row under the open region, and its
/// time counts as communication.
///
/// ```
/// let halo = [0.0_f64; 64];
/// let sending = profiled::comm::op("send halo").peer(3).bytes(size_of_val(&halo)).tag(7);
/// sending.stop();
///
/// // A named barrier:
/// let _barrier = profiled::comm::op("after regrid");
/// ```
#[inline(always)]
pub fn op(name: &str) -> Op {
    Op { open: backend::operation(name), _auto_traits: core::marker::PhantomData }
}

/// An operation from [`op`]. With a peer and bytes, it counts as a message to that peer, unless its
/// name has `recv` or `receive` in it and not `send`, or a call inside it has counted one.
#[must_use = "the operation ends when this is dropped"]
pub struct Op {
    open: backend::Operation,
    _auto_traits: super::threads::OfOneThread,
}

impl Op {
    /// The rank at the other end. A negative one is none.
    #[inline(always)]
    pub fn peer(mut self, rank: impl TryInto<u32>) -> Self {
        backend::set_peer(&mut self.open, rank);
        self
    }

    /// The size of the message.
    #[inline(always)]
    pub fn bytes(mut self, bytes: impl Count) -> Self {
        backend::set_bytes(&mut self.open, bytes);
        self
    }

    /// The message's tag, for the timeline.
    #[inline(always)]
    pub fn tag(mut self, tag: impl TryInto<i32>) -> Self {
        backend::set_tag(&mut self.open, tag);
        self
    }

    /// Ends the operation.
    #[inline(always)]
    pub fn stop(self) {}
}

impl core::fmt::Debug for Op {
    fn fmt(&self, f: &mut core::fmt::Formatter) -> core::fmt::Result {
        f.write_str("Op")
    }
}

impl core::panic::UnwindSafe for Op {}
impl core::panic::RefUnwindSafe for Op {}

/// Puts a named point in the timeline, if one is being recorded.
#[inline(always)]
pub fn mark(name: &str) {
    backend::mark(name);
}

/// The time in [`op`]s and MPI calls, summed over threads. A call inside another counts once.
#[inline(always)]
pub fn total_time() -> Duration {
    backend::comm_time()
}

/// Makes [`total_time`] count from now. The report is not affected.
#[inline(always)]
pub fn reset_total_time() {
    backend::reset_comm_time();
}
