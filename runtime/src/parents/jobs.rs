//! The sites of forks and jobs, which have nodes and no rows.

use crate::profile::Kind;
use crate::site::{Name, Scope, Site};
use crate::timing::Clock;
use crate::tree::Cycles;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

/// A fork whose thread waits for its jobs. Its label is its line.
pub static WAIT: Site = Site::built_in(Kind::Region, Name::Text(""), Scope::Fork);
/// A fork whose jobs go on by themselves.
pub static SPAWN: Site = Site::built_in(Kind::Region, Name::Text(""), Scope::Fork);
pub static JOB: Site = Site::built_in(Kind::Region, Name::Text(""), Scope::Fork);

/// For how long at least one of a spawn's jobs has been running. Any thread may run them.
#[derive(Default)]
pub struct Outstanding {
    jobs: AtomicU64,
    /// The low bits count the stretches that have begun and not ended: one, or a few while a thread
    /// is late in ending its own. The rest is the sum of all ends less the sum of all beginnings.
    stretches: AtomicU64,
}

impl Outstanding {
    const COUNT_BITS: u32 = 7;

    fn beginning(clock: &Clock) -> u64 {
        1_u64.wrapping_sub(clock.now() << Self::COUNT_BITS)
    }

    pub fn begin_job(&self, clock: &Clock) {
        if self.jobs.fetch_add(1, AcqRel) == 0 {
            self.stretches.fetch_add(Self::beginning(clock), Relaxed);
        }
    }

    pub fn end_job(&self, clock: &Clock) {
        if self.jobs.fetch_sub(1, AcqRel) == 1 {
            self.stretches.fetch_sub(Self::beginning(clock), Relaxed);
        }
    }

    pub fn is_running(&self) -> bool {
        self.jobs.load(Relaxed) > 0
    }

    pub fn cycles(&self, now: Cycles) -> Cycles {
        let word = self.stretches.load(Relaxed);
        let open = word % (1 << Self::COUNT_BITS);
        let so_far = word.wrapping_add(open.wrapping_mul(now) << Self::COUNT_BITS);
        // It is negative if the first job began after `now` was read.
        (so_far as i64 >> Self::COUNT_BITS).max(0) as Cycles
    }
}
