//! The building blocks with which threads share the recorder's data without a lock. `tests/loom`
//! checks this file as it is.

#[cfg(loom)]
use loom::sync::atomic::{AtomicPtr, AtomicU64};
use std::marker::PhantomData;
use std::ptr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
#[cfg(not(loom))]
use std::sync::atomic::{AtomicPtr, AtomicU64};

/// A `new` for statics; loom's atomics cannot be made in constants.
macro_rules! new {
    ($value:expr) => {
        #[cfg(not(loom))]
        pub const fn new() -> Self {
            $value
        }
        #[cfg(loom)]
        pub fn new() -> Self {
            $value
        }
    };
}

/// One thread writes it, so adding needs no read-modify-write; any thread may read it.
#[derive(Default)]
pub struct Counter(AtomicU64);

impl Counter {
    new!(Counter(AtomicU64::new(0)));

    #[inline(always)]
    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    #[inline(always)]
    pub fn add(&self, more: u64) {
        self.set(self.get().saturating_add(more));
    }

    /// For a counter that is only ever changed this way.
    #[inline]
    #[allow(dead_code, reason = "only MPI needs it")]
    pub fn add_from_any_thread(&self, more: u64) {
        self.0.fetch_add(more, Relaxed);
    }
}

/// A sum of time that may be running. It is one word, so a reader never sees half an update:
/// twice the sum while stopped, and twice (the sum less the start) plus one while running.
pub struct Stopwatch(Counter);

impl Stopwatch {
    new!(Stopwatch(Counter::new()));

    #[inline]
    pub fn start(&self, now: u64) {
        self.0.set(self.0.get().wrapping_add(1).wrapping_sub(now << 1));
    }

    #[inline]
    pub fn stop(&self, now: u64) {
        self.0.set(self.0.get().wrapping_sub(1).wrapping_add(now << 1));
    }

    #[inline]
    pub fn is_running(&self) -> bool {
        self.0.get() & 1 == 1
    }

    #[inline]
    pub fn read(&self, now: u64) -> u64 {
        let word = self.0.get();
        let so_far = if word & 1 == 1 { word.wrapping_add(now << 1) } else { word };
        // It is negative if the watch was started after `now` was read.
        (so_far as i64 >> 1).max(0) as u64
    }
}

/// A clock that can stand still. The word is the reading while paused, else the raw clock's lead.
pub struct Pausable(AtomicU64);

impl Pausable {
    const PAUSED: u64 = 1 << 63;

    new!(Pausable(AtomicU64::new(0)));

    #[inline]
    pub fn read(&self, raw: impl FnOnce() -> u64) -> u64 {
        match self.0.load(Relaxed) {
            paused if paused & Self::PAUSED != 0 => paused & !Self::PAUSED,
            lead => raw().saturating_sub(lead),
        }
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.0.load(Relaxed) & Self::PAUSED != 0
    }

    pub fn pause_at(&self, reading: u64) {
        self.0.store(reading | Self::PAUSED, Relaxed);
    }

    pub fn resume_from(&self, reading: u64, raw: u64) {
        self.0.store(raw.saturating_sub(reading) & !Self::PAUSED, Relaxed);
    }
}

/// A reference to something that is never freed. It is `Sync` only if its target is.
pub struct Link<T: 'static>(AtomicPtr<T>, PhantomData<&'static T>);

impl<T> Link<T> {
    new!(Link(AtomicPtr::new(ptr::null_mut()), PhantomData));

    #[cfg(not(loom))]
    pub const fn to(target: &'static T) -> Self {
        Link(AtomicPtr::new(ptr::from_ref(target).cast_mut()), PhantomData)
    }

    #[inline(always)]
    pub fn get(&self) -> Option<&'static T> {
        // SAFETY: only `&'static T` is stored, with a release that this load acquires.
        unsafe { self.0.load(Acquire).as_ref() }
    }

    #[inline(always)]
    pub fn set(&self, target: &'static T) {
        self.0.store(ptr::from_ref(target).cast_mut(), Release);
    }

    pub fn clear(&self) {
        self.0.store(ptr::null_mut(), Release);
    }

    /// Adds `last` to the end of the list that starts here. Any thread may.
    pub fn append(&self, last: &'static T, next: fn(&T) -> &Link<T>) {
        let (mut link, last) = (self, ptr::from_ref(last).cast_mut());
        loop {
            match link.get() {
                Some(taken) => link = next(taken),
                None if link.0.compare_exchange(ptr::null_mut(), last, AcqRel, Acquire).is_ok() => {
                    return;
                }
                None => {}
            }
        }
    }

    pub fn walk(&self, next: fn(&T) -> &Link<T>) -> impl Iterator<Item = &'static T> + use<T> {
        std::iter::successors(self.get(), move |item| next(item).get())
    }
}

/// Passes something that only one thread may use from that thread to a later one, with all that
/// the first has written to it.
pub struct Handover<T>(AtomicPtr<T>);

impl<T> Handover<T> {
    new!(Handover(AtomicPtr::new(ptr::null_mut())));

    /// # Safety
    /// This thread makes no more use of `item`, nor of anything in it that is not `Sync`.
    pub unsafe fn put(&self, item: &'static T) {
        self.0.store(ptr::from_ref(item).cast_mut(), Release);
    }

    pub fn take(&self) -> Option<&'static T> {
        let is_there = !self.0.load(Relaxed).is_null();
        // SAFETY: the pointer comes from `put`, and the swap gives it to one thread only.
        is_there.then(|| unsafe { self.0.swap(ptr::null_mut(), Acquire).as_ref() })?
    }
}
