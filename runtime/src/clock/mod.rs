//! The two clocks: the cycle counter, which is precise, and the kernel's tick, which is cheap.
//! Both stand still while recording is paused.

#[cfg(test)]
pub mod fake;
#[cfg_attr(test, allow(dead_code, unused_imports))]
mod hardware;
#[cfg(target_os = "linux")]
#[cfg_attr(test, allow(dead_code))]
mod tick_page;

#[cfg(test)]
use fake as source;
#[cfg(not(test))]
use hardware as source;

pub use source::{counter as unpaused_now, os_ns, tick_ns};

use crate::shared::Pausable;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU64};
use std::time::SystemTime;

/// A reading of the precise clock, or a difference of two.
pub type Cycles = u64;

/// The seconds and nanoseconds of the latest tick, where the kernel keeps them.
type TickWords = [AtomicU64; 2];

static COUNTER: Pausable = Pausable::new();
static COARSE: Pausable = Pausable::new();
static ORIGIN: OnceLock<Origin> = OnceLock::new();
static KERNEL_TICK: OnceLock<Option<&TickWords>> = OnceLock::new();
static NO_TICK: TickWords = [AtomicU64::new(0), AtomicU64::new(0)];
static TICK: AtomicPtr<TickWords> = AtomicPtr::new(ptr::from_ref(&NO_TICK).cast_mut());

/// The [`tick_mark`] that means "unknown": recording is paused, or the kernel's words are not to
/// be had. A thread never takes it for unchanged.
pub const NO_MARK: u64 = 0;

struct Origin {
    cycles: Cycles,
    ns: u64,
    date: SystemTime,
}

/// Starts the clocks, the first time. It does not allocate.
pub fn start() {
    origin();
}

fn origin() -> &'static Origin {
    ORIGIN.get_or_init(|| {
        source::choose_counter();
        let (cycles, ns) = read_both();
        COUNTER.resume_from(0, cycles);
        Origin { cycles, ns, date: SystemTime::now() }
    })
}

/// The counter and the OS clock at one moment: the try that was interrupted least.
fn read_both() -> (Cycles, u64) {
    let tries = [(); 3].map(|()| (source::counter(), source::os_ns(), source::counter()));
    let best = tries.into_iter().min_by_key(|(before, _, after)| after.wrapping_sub(*before));
    best.map_or((0, 0), |(before, ns, after)| (before.midpoint(after), ns))
}

pub fn start_date() -> SystemTime {
    origin().date
}

/// Measured from the start until now, so there is no calibration delay.
pub fn ns_per_cycle() -> f64 {
    let (origin, (cycles, ns)) = (origin(), read_both());
    match (ns.saturating_sub(origin.ns), cycles.saturating_sub(origin.cycles)) {
        (0, _) | (_, 0) => 1.0,
        (ns, cycles) => ns as f64 / cycles as f64,
    }
}

#[inline]
pub fn now() -> Cycles {
    COUNTER.read(source::counter)
}

/// [`now`], but the processor does not overlap it with the work before or after.
#[inline]
pub fn now_fenced() -> Cycles {
    COUNTER.read(source::fenced_counter)
}

/// The time of the latest tick.
pub fn coarse_ns() -> u64 {
    COARSE.read(source::coarse_ns)
}

/// A value that changes with each tick. It costs three loads, and is all that a hot region reads.
#[inline(always)]
pub fn tick_mark() -> u64 {
    // SAFETY: `TICK` only ever holds `&'static` references.
    let [seconds, nanoseconds] = unsafe { &*TICK.load(Relaxed) };
    seconds.load(Relaxed).wrapping_add(nanoseconds.load(Relaxed))
}

/// Looks for the kernel's words, the first time that a path turns hot.
pub fn find_tick() {
    if KERNEL_TICK.get().is_none() {
        KERNEL_TICK.get_or_init(source::tick_words);
        publish_tick();
    }
}

/// Points [`tick_mark`] at the right words, also if recording is paused meanwhile.
fn publish_tick() {
    loop {
        let paused = is_paused();
        let words = KERNEL_TICK.get().copied().flatten().filter(|_| !paused).unwrap_or(&NO_TICK);
        TICK.swap(ptr::from_ref(words).cast_mut(), std::sync::atomic::Ordering::SeqCst);
        if paused == is_paused() {
            return;
        }
    }
}

#[inline]
pub fn is_paused() -> bool {
    COUNTER.is_paused()
}

/// Returns whether the clocks were paused before. Callers take turns.
pub fn set_paused(paused: bool) -> bool {
    start();
    let before = is_paused();
    for (clock, raw) in [(&COUNTER, source::counter()), (&COARSE, source::coarse_ns())] {
        let reading = clock.read(|| raw);
        match (before, paused) {
            (false, true) => clock.pause_at(reading),
            (true, false) => clock.resume_from(reading, raw),
            _ => {}
        }
    }
    publish_tick();
    before
}

/// How long one reading of the counter takes.
pub fn reading_ns() -> f64 {
    const READINGS: u32 = 64;
    let batch = |_| {
        let began = source::os_ns();
        (0..READINGS).for_each(|_| _ = std::hint::black_box(source::counter()));
        source::os_ns().saturating_sub(began)
    };
    (0..5).map(batch).min().unwrap_or(0) as f64 / f64::from(READINGS)
}

/// The processor time of all threads, where the system tells it.
pub fn process_ns() -> u64 {
    #[cfg(target_os = "linux")]
    return tick_page::process_ns();
    #[cfg(not(target_os = "linux"))]
    0
}
