//! How a thread finds its lane, and how it hides the lane while it is inside the profiler.

use super::lane::OwnLane;
use std::cell::Cell;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::compiler_fence;

struct ThisThread {
    /// `None` before the thread's first region, after its end, and while it is busy or asleep.
    lane: Cell<Option<&'static OwnLane>>,
    /// The lane of the thread that forked this process, until the child opens a region. With no
    /// lane in sight, that region comes by way of the profiler's start.
    asleep: Cell<Option<&'static OwnLane>>,
    is_busy: Cell<bool>,
    has_ended: Cell<bool>,
    /// What the thread has allocated while busy, less what it has freed then.
    own_bytes: Cell<i64>,
}

thread_local! {
    // It has no destructor, so it can be read at any time in a thread's life.
    static THIS: ThisThread = const {
        ThisThread { lane: Cell::new(None), asleep: Cell::new(None), is_busy: Cell::new(false), has_ended: Cell::new(false), own_bytes: Cell::new(0) }
    };
}

#[inline(always)]
pub fn own_lane() -> Option<&'static OwnLane> {
    THIS.with(|this| this.lane.get())
}

pub fn is_busy() -> bool {
    THIS.with(|this| this.is_busy.get())
}

/// Returns the sum.
pub(super) fn add_own_bytes(bytes: i64) -> i64 {
    THIS.with(|this| {
        this.own_bytes.set(this.own_bytes.get() + bytes);
        this.own_bytes.get()
    })
}

/// This thread is inside the profiler. Annotated code that runs meanwhile, in the allocator or in
/// a signal handler, finds no lane and is not recorded.
pub struct Busy {
    pub(super) lane: Option<&'static OwnLane>,
    is_asleep: bool,
}

impl Busy {
    /// `None` if the thread is busy already.
    #[inline]
    pub fn new() -> Option<Busy> {
        THIS.with(|this| {
            (!this.is_busy.replace(true)).then(|| {
                // A signal handler must find the lane hidden before anything in it changes.
                let (awake, asleep) = (this.lane.take(), this.asleep.take());
                compiler_fence(SeqCst);
                Busy { lane: awake.or(asleep), is_asleep: asleep.is_some() }
            })
        })
    }

    #[inline]
    pub fn lane(&self) -> Option<&'static OwnLane> {
        self.lane
    }

    #[cfg(unix)]
    pub fn fall_asleep(&mut self) {
        self.is_asleep = true;
    }

    #[inline]
    pub fn wake(&mut self) {
        self.is_asleep = false;
    }

    pub(super) fn has_ended(&self) -> bool {
        THIS.with(|this| this.has_ended.get())
    }

    /// The thread is ending, and gives up its lane.
    pub(super) fn end(&mut self) -> Option<&'static OwnLane> {
        THIS.with(|this| this.has_ended.set(true));
        self.lane.take()
    }
}

impl Drop for Busy {
    #[inline]
    fn drop(&mut self) {
        THIS.with(|this| {
            compiler_fence(SeqCst);
            if self.is_asleep { &this.asleep } else { &this.lane }.set(self.lane);
            this.is_busy.set(false);
        });
    }
}

/// Runs the profiler's own work, so that nothing it calls or allocates is recorded.
#[inline]
pub fn unrecorded<T>(work: impl FnOnce() -> T) -> T {
    let _busy = Busy::new();
    work()
}
