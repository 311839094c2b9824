//! This machine's clocks.

#[cfg(target_os = "linux")]
use super::tick_page;
use crate::shared::Link;
use std::hint::black_box;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Instant;

pub struct Hardware {
    /// Otherwise the OS clock stands in for the counter.
    counter_is_steady: AtomicBool,
    first_reading: OnceLock<Instant>,
    tick_words: Link<[AtomicU64; 2]>,
}

impl Hardware {
    pub const fn new() -> Self {
        Hardware {
            counter_is_steady: AtomicBool::new(false),
            first_reading: OnceLock::new(),
            tick_words: Link::new(),
        }
    }

    pub fn choose_counter(&self) {
        self.counter_is_steady.store(processor::is_steady(), Relaxed);
    }

    #[inline]
    pub fn counter(&self) -> u64 {
        if self.counter_is_steady.load(Relaxed) { processor::counter() } else { self.os_ns() }
    }

    #[inline]
    pub fn fenced_counter(&self) -> u64 {
        processor::fence();
        let reading = self.counter();
        processor::fence();
        reading
    }

    #[cold]
    pub fn os_ns(&self) -> u64 {
        self.first_reading.get_or_init(Instant::now).elapsed().as_nanos() as u64
    }

    /// How long one reading takes: the quickest of a few batches, which nothing interrupted.
    pub fn reading_ns(&self, is_fenced: bool) -> f64 {
        const READINGS: u32 = 64;
        let batch = |_| {
            let began = self.os_ns();
            for _ in 0..READINGS {
                black_box(if is_fenced { self.fenced_counter() } else { self.counter() });
            }
            self.os_ns().saturating_sub(began)
        };
        (0..5).map(batch).min().unwrap_or(0) as f64 / f64::from(READINGS)
    }

    /// Measured on a chain of multiplications, each of which takes three cycles.
    pub fn processor_cycle_ns(&self) -> f64 {
        const SQUARINGS: u32 = 256;
        let time = |squarings: u32| {
            let began = self.os_ns();
            black_box(
                (0..black_box(squarings))
                    .fold(black_box(3_u64), |value, _| value.wrapping_mul(value)),
            );
            self.os_ns().saturating_sub(began)
        };
        let quickest = |squarings| (0..3).map(|_| time(squarings)).min().unwrap_or(0);
        quickest(SQUARINGS).saturating_sub(quickest(0)) as f64 / f64::from(3 * SQUARINGS)
    }

    pub fn has_counter(&self) -> bool {
        self.counter_is_steady.load(Relaxed)
    }

    pub fn preemptions(&self) -> u64 {
        crate::os::usage::preemptions()
    }

    pub fn coarse_ns(&self) -> u64 {
        tick_page::coarse_ns()
    }

    /// `None` also if the tick's words are not found, so that no path is even tried for the tick.
    pub fn tick_ns(&self) -> Option<u64> {
        self.tick_words().and_then(|_| tick_page::tick_ns())
    }

    pub fn tick_words(&self) -> Option<&'static [AtomicU64; 2]> {
        self.tick_words.get()
    }

    pub fn find_tick(&self) {
        match tick_page::find() {
            Some(words) => self.tick_words.set(words),
            None => self.tick_words.clear(),
        }
    }
}

/// Without a tick, every region stays on the counter.
#[cfg(not(target_os = "linux"))]
mod tick_page {
    pub fn coarse_ns() -> u64 {
        0
    }

    pub fn tick_ns() -> Option<u64> {
        None
    }

    pub fn find<T>() -> Option<T> {
        None
    }
}

#[cfg(target_arch = "x86_64")]
mod processor {
    use std::arch::x86_64::{_mm_lfence, _rdtsc};
    use std::io::Read;

    /// Linux takes the counter off this list if it drifts, stops, or differs between cores.
    pub fn is_steady() -> bool {
        let mut list = [0; 256];
        let path = "/sys/devices/system/clocksource/clocksource0/available_clocksource";
        let length =
            std::fs::File::open(path).and_then(|mut file| file.read(&mut list)).unwrap_or(0);
        list[..length].split(u8::is_ascii_whitespace).any(|source| source == b"tsc")
    }

    #[inline]
    pub fn counter() -> u64 {
        // SAFETY: every x86-64 processor has the instruction.
        unsafe { _rdtsc() }
    }

    #[inline]
    pub fn fence() {
        // SAFETY: every x86-64 processor has SSE2.
        unsafe { _mm_lfence() }
    }
}

#[cfg(target_arch = "aarch64")]
mod processor {
    use std::arch::asm;

    /// The architecture requires one rate on all cores, and Linux lets programs read it.
    pub fn is_steady() -> bool {
        cfg!(target_os = "linux")
    }

    #[inline]
    pub fn counter() -> u64 {
        let reading;
        // SAFETY: it only reads a register, which `is_steady` has found readable.
        unsafe { asm!("mrs {}, cntvct_el0", out(reg) reading, options(nostack, preserves_flags)) };
        reading
    }

    #[inline]
    pub fn fence() {
        // SAFETY: a barrier has no other effect.
        unsafe { asm!("isb", options(nostack, preserves_flags)) };
    }
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
mod processor {
    pub fn is_steady() -> bool {
        false
    }

    pub fn counter() -> u64 {
        0
    }

    pub fn fence() {}
}
