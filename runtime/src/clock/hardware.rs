//! This machine's clocks.

use super::TickWords;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Otherwise the OS clock stands in for the counter.
static COUNTER_IS_STEADY: AtomicBool = AtomicBool::new(false);

pub fn choose_counter() {
    COUNTER_IS_STEADY.store(processor::is_steady(), Relaxed);
}

#[inline]
pub fn counter() -> u64 {
    if COUNTER_IS_STEADY.load(Relaxed) { processor::counter() } else { os_ns() }
}

#[inline]
pub fn fenced_counter() -> u64 {
    processor::fence();
    let reading = counter();
    processor::fence();
    reading
}

#[cold]
pub fn os_ns() -> u64 {
    static FIRST: OnceLock<Instant> = OnceLock::new();
    FIRST.get_or_init(Instant::now).elapsed().as_nanos() as u64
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
    pub use super::os_ns as counter;

    pub fn is_steady() -> bool {
        false
    }

    pub fn fence() {}
}

#[cfg(target_os = "linux")]
pub use super::tick_page::{coarse_ns, tick_ns};

#[cfg(not(target_os = "linux"))]
pub use os_ns as coarse_ns;

/// Without a tick, every region stays on the precise clock.
#[cfg(not(target_os = "linux"))]
pub fn tick_ns() -> Option<u64> {
    None
}

pub fn tick_words() -> Option<&'static TickWords> {
    #[cfg(target_os = "linux")]
    return super::tick_page::find();
    #[cfg(not(target_os = "linux"))]
    None
}
