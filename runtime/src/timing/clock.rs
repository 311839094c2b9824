//! The two clocks: the cycle counter, which is precise, and the kernel's tick, which is cheap.
//! Both stand still while recording is paused.

#[cfg(test)]
use super::fake::Fake as Machine;
#[cfg(not(test))]
use super::hardware::Hardware as Machine;
use crate::shared::{Counter, Pausable};
use crate::tree::Cycles;
use std::ptr;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use std::time::SystemTime;

/// The seconds and nanoseconds of the latest tick, where the kernel keeps them.
type TickWords = [AtomicU64; 2];

/// Stands in for the kernel's words during a pause, and until they are needed.
static NO_TICK: TickWords = [AtomicU64::new(0), AtomicU64::new(0)];
/// The [`Clock::tick_mark`] of those.
pub const NO_MARK: u64 = 0;

/// How the counter is read for a sample.
#[derive(Clone, Copy, PartialEq)]
pub enum Sampling {
    /// The processor overlaps the readings with the work, so they may miss a part of a call.
    Plain,
    /// It does not, so they take in all of a call, also what it would have overlapped.
    Fenced,
}

struct Origin {
    cycles: Cycles,
    ns: u64,
    date: SystemTime,
}

pub struct Clock {
    words: AtomicPtr<TickWords>,
    counter: Pausable,
    coarse: Pausable,
    /// The clocks as they are, with no pauses.
    pub machine: Machine,
    /// When the figures were last reset. A call that was open then counts from there.
    reset_at: Counter,
    origin: OnceLock<Origin>,
    /// Whether any path has needed the tick.
    uses_tick: AtomicBool,
    /// The bits of each, or 0 until it is measured.
    reading_ns: [AtomicU64; 2],
}

impl Clock {
    pub const fn new() -> Self {
        Clock {
            words: AtomicPtr::new(ptr::from_ref(&NO_TICK).cast_mut()),
            counter: Pausable::new(),
            coarse: Pausable::new(),
            machine: Machine::new(),
            reset_at: Counter::new(),
            origin: OnceLock::new(),
            uses_tick: AtomicBool::new(false),
            reading_ns: [const { AtomicU64::new(0) }; 2],
        }
    }

    /// Starts the clocks, the first time, and says when that was. It does not allocate.
    pub fn start(&self) -> SystemTime {
        self.origin().date
    }

    fn origin(&self) -> &Origin {
        self.origin.get_or_init(|| {
            self.machine.choose_counter();
            let (cycles, ns) = self.read_both();
            self.counter.resume_from(0, cycles);
            Origin { cycles, ns, date: SystemTime::now() }
        })
    }

    /// The counter and the OS clock at one moment: the try that was interrupted least.
    fn read_both(&self) -> (Cycles, u64) {
        let machine = &self.machine;
        let tries = [(); 3].map(|()| (machine.counter(), machine.os_ns(), machine.counter()));
        let best = tries.into_iter().min_by_key(|(before, _, after)| after.wrapping_sub(*before));
        best.map_or((0, 0), |(before, ns, after)| (before.midpoint(after), ns))
    }

    /// Measured from the start until now, so there is no calibration delay.
    pub fn ns_per_cycle(&self) -> f64 {
        let (origin, (cycles, ns)) = (self.origin(), self.read_both());
        match (ns.saturating_sub(origin.ns), cycles.saturating_sub(origin.cycles)) {
            (0, _) | (_, 0) => 1.0,
            (ns, cycles) => ns as f64 / cycles as f64,
        }
    }

    #[inline]
    pub fn now(&self) -> Cycles {
        self.counter.read(|| self.machine.counter())
    }

    #[inline]
    pub fn sample(&self, sampling: Sampling) -> Cycles {
        match sampling {
            Sampling::Plain => self.now(),
            Sampling::Fenced => self.counter.read(|| self.machine.fenced_counter()),
        }
    }

    /// How long one reading of the counter takes.
    pub fn reading_ns(&self, sampling: Sampling) -> f64 {
        let known = &self.reading_ns[sampling as usize];
        if known.load(Relaxed) == 0 {
            known.store(self.machine.reading_ns(sampling == Sampling::Fenced).to_bits(), Relaxed);
        }
        f64::from_bits(known.load(Relaxed))
    }

    /// The time of the latest tick.
    pub fn coarse_ns(&self) -> u64 {
        self.coarse.read(|| self.machine.coarse_ns())
    }

    /// A value that changes with each tick. It is all that a hot region reads.
    #[inline(always)]
    pub fn tick_mark(&self) -> u64 {
        // SAFETY: `words` only ever holds `&'static` references.
        let [seconds, nanoseconds] = unsafe { &*self.words.load(Relaxed) };
        seconds.load(Relaxed).wrapping_add(nanoseconds.load(Relaxed))
    }

    /// Makes [`Clock::tick_mark`] follow the kernel's words, and says whether they are there.
    pub fn use_tick(&self) -> bool {
        let is_there = self.machine.tick_words().is_some();
        if is_there && !self.uses_tick.swap(true, SeqCst) {
            self.choose_words();
        }
        is_there
    }

    pub fn uses_tick(&self) -> bool {
        self.uses_tick.load(SeqCst)
    }

    /// A forked child looks again, since it may be in another time namespace.
    pub fn find_tick(&self) {
        self.machine.find_tick();
        self.choose_words();
    }

    /// Points [`Clock::tick_mark`] at the right words, also if recording is paused meanwhile.
    fn choose_words(&self) {
        loop {
            let paused = self.is_paused();
            let words = self.machine.tick_words().filter(|_| !paused && self.uses_tick());
            self.words.swap(ptr::from_ref(words.unwrap_or(&NO_TICK)).cast_mut(), SeqCst);
            if paused == self.is_paused() {
                return;
            }
        }
    }

    #[inline]
    pub fn is_paused(&self) -> bool {
        self.counter.is_paused()
    }

    /// Returns whether the clocks were paused before. Callers take turns.
    pub fn set_paused(&self, paused: bool) -> bool {
        let (before, machine) = (self.is_paused(), &self.machine);
        for (clock, raw) in
            [(&self.counter, machine.counter()), (&self.coarse, machine.coarse_ns())]
        {
            let reading = clock.read(|| raw);
            match (before, paused) {
                (false, true) => clock.pause_at(reading),
                (true, false) => clock.resume_from(reading, raw),
                _ => {}
            }
        }
        self.choose_words();
        before
    }

    /// Makes the figures count from now, which it returns. Callers take turns.
    pub fn reset(&self) -> Cycles {
        self.reset_at.set(self.now());
        self.reset_at()
    }

    #[inline]
    pub fn reset_at(&self) -> Cycles {
        self.reset_at.get()
    }
}
