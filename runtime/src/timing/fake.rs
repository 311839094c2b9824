//! Clocks that only tests move. A cycle is a nanosecond.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

pub struct Fake {
    now: AtomicU64,
    words: [AtomicU64; 2],
    tick_ns: AtomicU64,
    /// What a reading is said to take. It does not move the clock.
    reading_ns: AtomicU64,
    preemptions: AtomicU64,
}

impl Fake {
    pub const fn new() -> Self {
        const START: u64 = 1_000_000_000;
        Fake {
            now: AtomicU64::new(START),
            words: [AtomicU64::new(0), AtomicU64::new(START)],
            tick_ns: AtomicU64::new(4_000_000),
            reading_ns: AtomicU64::new(0),
            preemptions: AtomicU64::new(0),
        }
    }

    /// Before the first region.
    pub fn configure(&self, tick_ns: u64, reading_ns: u64) {
        self.tick_ns.store(tick_ns, Relaxed);
        self.reading_ns.store(reading_ns, Relaxed);
    }

    pub fn set(&self, ns: u64) {
        let tick = self.tick_ns.load(Relaxed);
        self.now.store(ns, Relaxed);
        if ns.wrapping_sub(self.coarse_ns()) >= tick {
            self.words[1].store(ns / tick * tick, Relaxed);
        }
    }

    pub fn advance(&self, ns: u64) {
        self.set(self.counter() + ns);
    }

    /// Another thread has the processor for this long.
    pub fn preempt(&self, ns: u64) {
        self.preemptions.fetch_add(1, Relaxed);
        self.advance(ns);
    }

    pub fn choose_counter(&self) {}

    pub fn find_tick(&self) {}

    pub fn counter(&self) -> u64 {
        self.now.load(Relaxed)
    }

    pub fn fenced_counter(&self) -> u64 {
        self.counter()
    }

    pub fn os_ns(&self) -> u64 {
        self.counter()
    }

    pub fn reading_ns(&self, _is_fenced: bool) -> f64 {
        self.reading_ns.load(Relaxed) as f64
    }

    pub fn processor_cycle_ns(&self) -> f64 {
        0.25
    }

    pub fn has_counter(&self) -> bool {
        true
    }

    pub fn preemptions(&self) -> u64 {
        self.preemptions.load(Relaxed)
    }

    pub fn coarse_ns(&self) -> u64 {
        self.words[1].load(Relaxed)
    }

    pub fn tick_ns(&self) -> Option<u64> {
        Some(self.tick_ns.load(Relaxed))
    }

    pub fn tick_words(&self) -> Option<&[AtomicU64; 2]> {
        Some(&self.words)
    }
}
