//! The processor time of the program's threads, which is what the samples should add up to.

use super::sources::{self, CpuClock};
use crate::shared::Pausable;
use libc::pid_t;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::SeqCst;

pub struct ProgramTime {
    /// The profiler's own threads, or 0. They are left out.
    pub helper: AtomicI32,
    pub watcher: AtomicI32,
    clock: Pausable,
}

impl ProgramTime {
    pub const fn new() -> Self {
        ProgramTime {
            helper: AtomicI32::new(0),
            watcher: AtomicI32::new(0),
            clock: Pausable::new(),
        }
    }

    fn own_tasks(&self) -> impl Iterator<Item = pid_t> {
        [&self.helper, &self.watcher]
            .map(|task| task.load(SeqCst))
            .into_iter()
            .filter(|&task| task != 0)
    }

    pub fn leaves_out(&self, task: pid_t) -> bool {
        self.own_tasks().any(|own| own == task)
    }

    fn raw_ns(&self) -> u64 {
        let own_ns = self.own_tasks().filter_map(|task| CpuClock::Precise.read(task)).sum();
        sources::process_ns().saturating_sub(own_ns)
    }

    pub fn is_paused(&self) -> bool {
        self.clock.is_paused()
    }

    /// Callers take turns.
    pub fn set_paused(&self, paused: bool) {
        if paused != self.is_paused() {
            let raw_ns = self.raw_ns();
            match (paused, self.clock.read(|| raw_ns)) {
                (true, reading) => self.clock.pause_at(reading),
                (false, reading) => self.clock.resume_from(reading, raw_ns),
            }
        }
    }

    pub fn reset(&self) {
        if self.is_paused() {
            self.clock.pause_at(0)
        } else {
            self.clock.resume_from(0, self.raw_ns())
        }
    }

    pub fn since_reset_ns(&self) -> u64 {
        self.clock.read(|| self.raw_ns())
    }
}
