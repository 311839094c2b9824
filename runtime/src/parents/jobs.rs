//! The sites of forks and jobs, which have nodes and no rows.

use crate::profile::Kind;
use crate::site::{Name, Scope, Site};
use crate::timing::Clock;
use crate::tree::Cycles;
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A fork whose thread waits for its jobs. Its label is its line.
pub static WAIT: Site = Site::built_in(Kind::Region, Name::Text(""), Scope::Fork);
/// A fork whose jobs go on by themselves.
pub static SPAWN: Site = Site::built_in(Kind::Region, Name::Text(""), Scope::Fork);
pub static JOB: Site = Site::built_in(Kind::Region, Name::Text(""), Scope::Fork);

#[derive(Default)]
struct Running {
    jobs: u32,
    since: Cycles,
    earlier: Cycles,
}

/// For how long at least one of a spawn's jobs has been running. Any thread may run them.
#[derive(Default)]
pub struct Outstanding(Mutex<Running>);

impl Outstanding {
    fn lock(&self) -> MutexGuard<'_, Running> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn begin_job(&self, clock: &Clock) {
        let mut running = self.lock();
        running.jobs += 1;
        if running.jobs == 1 {
            running.since = clock.now();
        }
    }

    pub fn end_job(&self, clock: &Clock) {
        let mut running = self.lock();
        running.jobs -= 1;
        if running.jobs == 0 {
            running.earlier += clock.now().saturating_sub(running.since);
        }
    }

    pub fn cycles(&self, now: Cycles) -> Cycles {
        let running = self.lock();
        running.earlier + if running.jobs > 0 { now.saturating_sub(running.since) } else { 0 }
    }
}
