//! Clocks that only tests move. A cycle is a nanosecond.

use super::TickWords;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;

pub const TICK_NS: u64 = 4_000_000;

static NOW: AtomicU64 = AtomicU64::new(TICK_NS);
static WORDS: TickWords = [AtomicU64::new(0), AtomicU64::new(TICK_NS)];

pub fn set(ns: u64) {
    NOW.store(ns, SeqCst);
    WORDS[1].store(coarse_ns(), SeqCst);
}

pub fn advance(ns: u64) {
    set(counter() + ns);
}

pub fn counter() -> u64 {
    NOW.load(SeqCst)
}

pub use counter as fenced_counter;
pub use counter as os_ns;

pub fn coarse_ns() -> u64 {
    counter() / TICK_NS * TICK_NS
}

pub fn choose_counter() {}

pub fn tick_ns() -> Option<u64> {
    Some(TICK_NS)
}

pub fn tick_words() -> Option<&'static TickWords> {
    Some(&WORDS)
}
