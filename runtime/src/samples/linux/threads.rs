//! The threads that are sampled, and how much of a thread's processor time each sample stands for.
//!
//! Each thread has a timer, and one that lasts gets a perf event too. An event's sample is worth one
//! period. What those leave is time in the kernel, and goes to the timer's next sample from there;
//! the timer rests until enough of that is owed. With no event, each of the timer's samples takes all the time since the last.
//! A thread that sleeps and wakes so often that an event would slow it does without.

use super::rate::Rate;
use super::sources::{self, CpuClock};
use libc::pid_t;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize};

const MAX_THREADS: usize = 4096;
/// An event's first sample comes a whole period after its start, so it would miss the end of each
/// short thread. The ticks come at any moment of a thread's life.
const SHORT_LIFE_NS: u64 = 5_000_000;
/// A thread that takes no sample for so many periods loses its event, whose signals may be piling up.
const SILENT_PERIODS: u64 = 200;
/// The time in the kernel that one sample stands for, at the least.
const KERNEL_SAMPLE_NS: u64 = 6_000_000;
/// How often a thread's switches are counted.
const WINDOW_NS: u64 = 50_000_000;
const LEFT_OVER_KEEPS_NS: u64 = 20_000_000;
const NONE: i32 = -1;

#[derive(Clone, Copy, PartialEq)]
pub enum Source {
    Event,
    Timer,
}

pub struct Weight {
    pub cpu_ns: u64,
    pub is_in_kernel: bool,
}

/// All zeros is none.
pub struct Threads {
    /// No slot beyond these has ever been taken.
    used: AtomicUsize,
    /// 0 in a free slot. They stand apart, as each sample searches them.
    tasks: [AtomicI32; MAX_THREADS],
    slots: [Thread; MAX_THREADS],
    /// What short threads have run after their last sample, if they had any, and when the latest of
    /// them ended. The first samples of those that follow stand for it.
    left_at_ns: AtomicU64,
    left_over_ns: AtomicU64,
}

/// The times are readings of the thread's clocks.
#[repr(align(128))]
pub struct Thread {
    is_ready: AtomicBool,
    is_new: AtomicBool,
    timer: AtomicI32,
    event: AtomicI32,
    /// How far its time has been given to samples.
    given_ns: AtomicU64,
    latest_sample_ns: AtomicU64,
    latest_event_ns: AtomicU64,
    all_ticks_ns: AtomicU64,
    user_ticks_ns: AtomicU64,
    /// When its switches were last counted, and how many there had been.
    counted_at_ns: AtomicU64,
    switches: AtomicU64,
    /// A running average, for one second.
    switch_rate: AtomicU64,
    does_without_event: AtomicBool,
    pub stack_bottom: AtomicU64,
    pub cost_ns: AtomicU64,
}

impl Thread {
    pub fn is_ready(&self) -> bool {
        self.is_ready.load(Acquire)
    }

    /// An event that has come during the handler must find itself too soon after this one. Otherwise a
    /// slow handler would take samples of itself for ever.
    pub fn end_sample(&self, task: pid_t, delivery_ns: u64) {
        let now = CpuClock::Precise.read(task).unwrap_or(0);
        let handler_ns = now.saturating_sub(self.latest_sample_ns.load(Relaxed));
        self.latest_event_ns.fetch_add(handler_ns, Relaxed);
        self.cost_ns.fetch_add(delivery_ns + handler_ns, Relaxed);
    }

    /// For its handler. `ran_ns` is the thread's processor time.
    fn count_switches(&self, rate: &Rate, ran_ns: u64) {
        let (now, before) = (sources::elapsed_ns(), self.counted_at_ns.load(Relaxed));
        if now.saturating_sub(before) < WINDOW_NS {
            return;
        }
        self.counted_at_ns.store(now, Relaxed);
        let lately =
            advance(&self.switches, sources::switches()) as f64 * 1e9 / (now - before) as f64;
        let switches = lately.midpoint(self.switch_rate.load(Relaxed) as f64);
        self.switch_rate.store(switches as u64, Relaxed);
        // Ticks that miss the thread's time, or find too much of it, are in step with the thread.
        let are_ticks_fair = self.all_ticks_ns.load(Relaxed).abs_diff(ran_ns) < ran_ns / 5;
        self.does_without_event.store(are_ticks_fair && rate.is_event_too_dear(switches), Relaxed);
    }
}

/// Returns by how much.
fn advance(reading: &AtomicU64, now: u64) -> u64 {
    now.saturating_sub(reading.swap(now, Relaxed))
}

impl Threads {
    fn each(&self) -> impl Iterator<Item = (&AtomicI32, &Thread)> {
        self.tasks.iter().zip(&self.slots).take(self.used.load(Acquire))
    }

    pub fn slots(&self) -> impl Iterator<Item = &Thread> {
        self.each().map(|(_, thread)| thread)
    }

    pub fn find(&self, task: pid_t) -> Option<&Thread> {
        self.each().find(|(own, _)| own.load(Acquire) == task).map(|(_, thread)| thread)
    }

    /// Starts its timer. If a thread and the sampler's both do that at once, the later slot is idle.
    pub fn add(&self, task: pid_t, period_ns: u64) -> Option<()> {
        let now = self.find(task).is_none().then(|| CpuClock::Precise.read(task))??;
        let claim = |slot: &AtomicI32| {
            slot.load(Relaxed) == 0 && slot.compare_exchange(0, task, AcqRel, Relaxed).is_ok()
        };
        let at = self.tasks.iter().take(sources::most_timers()).position(claim)?;
        let thread = &self.slots[at];
        for reading in [&thread.given_ns, &thread.latest_sample_ns, &thread.latest_event_ns] {
            reading.store(now, Relaxed);
        }
        for count in [
            &thread.all_ticks_ns,
            &thread.user_ticks_ns,
            &thread.counted_at_ns,
            &thread.switch_rate,
            &thread.stack_bottom,
        ] {
            count.store(0, Relaxed);
        }
        thread.does_without_event.store(false, Relaxed);
        thread.event.store(NONE, Relaxed);
        thread.is_new.store(true, Relaxed);
        self.used.fetch_max(at + 1, AcqRel);
        let timer = sources::make_timer(task).unwrap_or(NONE);
        thread.timer.store(timer, Relaxed);
        sources::set_timer(timer, 0, period_ns);
        thread.is_ready.store(true, Release);
        Some(())
    }

    /// For a thread that is about to end.
    pub fn leave(&self, task: pid_t) {
        if let Some((thread, now)) = self.find(task).zip(CpuClock::Precise.read(task)) {
            let left = now.saturating_sub(thread.given_ns.swap(now, Relaxed));
            if advance(&self.left_at_ns, sources::elapsed_ns()) > LEFT_OVER_KEEPS_NS {
                self.forget_left_over();
            }
            self.left_over_ns.fetch_add(if now < 4 * SHORT_LIFE_NS { left } else { 0 }, Relaxed);
        }
    }

    /// For the sampler's thread: frees the slots of those that have ended, and opens and closes
    /// events.
    pub fn tend(&self, period_ns: u64, most_events: usize) {
        let mut events = self
            .slots()
            .filter(|thread| thread.is_ready() && thread.event.load(Relaxed) != NONE)
            .count();
        for (task, thread) in self.each().filter(|(_, thread)| thread.is_ready()) {
            let (now, event) =
                (CpuClock::Precise.read(task.load(Relaxed)), thread.event.load(Relaxed));
            let wants_event = now.is_some_and(|now| {
                let silence = now.saturating_sub(thread.latest_sample_ns.load(Relaxed));
                events + usize::from(event == NONE) <= most_events
                    && !thread.does_without_event.load(Relaxed)
                    && now > SHORT_LIFE_NS
                    && silence < SILENT_PERIODS * period_ns
            });
            if event == NONE && wants_event {
                let event = sources::open_event(task.load(Relaxed), period_ns);
                thread.event.store(event.unwrap_or(NONE), Relaxed);
                events += usize::from(event.is_some());
            } else if event != NONE && !wants_event {
                events = events.saturating_sub(1);
                sources::close_event(thread.event.swap(NONE, Relaxed));
                sources::set_timer(thread.timer.load(Relaxed), 0, period_ns);
            }
            if now.is_none() {
                sources::delete_timer(thread.timer.load(Relaxed));
                thread.is_ready.store(false, Relaxed);
                task.store(0, Release);
            }
        }
    }

    /// In a forked child, which has none of the timers and events.
    pub fn forget_all(&self) {
        for (task, thread) in self.each() {
            thread.is_ready.store(false, Relaxed);
            task.store(0, Release);
        }
    }

    pub fn forget_left_over(&self) {
        self.left_over_ns.store(0, Relaxed);
    }

    /// For the thread's handler. `None` if the signal is worth no sample.
    pub fn weigh(
        &self,
        task: pid_t,
        thread: &Thread,
        source: Source,
        rate: &Rate,
    ) -> Option<Weight> {
        let period_ns = rate.period_ns();
        let now = CpuClock::Precise.read(task)?;
        thread.latest_sample_ns.store(now, Relaxed);
        let given = thread.given_ns.load(Relaxed);
        let all = advance(&thread.all_ticks_ns, CpuClock::AllTicks.read(task)?);
        let is_in_kernel =
            2 * advance(&thread.user_ticks_ns, CpuClock::UserTicks.read(task)?) < all;
        thread.count_switches(rate, now);
        let mut weight = match source {
            // It has waited behind another, and shows the same moment.
            Source::Event if advance(&thread.latest_event_ns, now) < period_ns / 4 => return None,
            Source::Event => {
                // A sample from the kernel has taken the first part of this period too. So this one
                // runs ahead of the clock, and the kernel's next gets that much less.
                let cpu_ns = period_ns.min((now + period_ns).saturating_sub(given));
                let rest_ns = (given + cpu_ns + KERNEL_SAMPLE_NS + period_ns).saturating_sub(now);
                sources::set_timer(thread.timer.load(Relaxed), rest_ns, period_ns);
                Weight { cpu_ns, is_in_kernel: false }
            }
            Source::Timer if !is_in_kernel && thread.event.load(Relaxed) != NONE => return None,
            Source::Timer => Weight { cpu_ns: now.saturating_sub(given), is_in_kernel },
        };
        thread.given_ns.fetch_add(weight.cpu_ns, Relaxed);
        let is_fresh = || {
            sources::elapsed_ns().saturating_sub(self.left_at_ns.load(Relaxed)) < LEFT_OVER_KEEPS_NS
        };
        if thread.is_new.swap(false, Relaxed) && is_fresh() {
            let take = |left: u64| left.saturating_sub(4 * SHORT_LIFE_NS);
            let left = self.left_over_ns.update(Relaxed, Relaxed, take);
            weight.cpu_ns += left.min(4 * SHORT_LIFE_NS);
        }
        Some(weight).filter(|weight| weight.cpu_ns > 0)
    }
}
