//! What the public names do with `profile` on.

use crate::process::{self, Occasion, PROCESS};
use crate::profile::outline::{Order, Outline};
use crate::readout::{History, PhaseId};
use crate::region::{self, unrecorded};
use crate::report::{self, Names};
use crate::row::Row;
use crate::values::Count;
use std::fmt::Display;
use std::time::Duration;

pub use crate::communication::Operation;
pub use crate::fork::{Job as Entered, Origin as Context};
pub use crate::profile::Profile as Data;
pub use crate::region::{ByHand as Region, Guard};

#[doc(hidden)]
pub mod expansion {
    use crate::region::Guard;
    use crate::values::Value;

    pub use crate::future::Task;
    pub use crate::measures::DeclaredWork as Work;
    #[cfg(feature = "cuda")]
    pub use crate::process::watching::{capture_begins, capture_ends};
    pub use crate::process::{add_work, enter};
    pub use crate::site::{Listed, Name, SavedRuns, Scope, Site, Source};
    pub use inventory::submit;

    pub const IS_ON: bool = true;

    #[inline(always)]
    pub fn enter_with_work<const N: usize>(
        site: &'static Site,
        labels: [Value; N],
        work: Work,
    ) -> Guard {
        let guard = enter(site, labels);
        if let Some(sums) = guard.sums() {
            work.add_to(sums);
        }
        guard
    }

    pub mod fork {
        pub use crate::fork::*;
    }

    #[doc(hidden)]
    #[macro_export]
    macro_rules! __carry {
        ($iterator:expr) => {
            $crate::__private::fork::carry($iterator, ::core::line!())
        };
    }
}

#[inline(always)]
pub fn by_hand(guard: Guard) -> Region {
    Region::new(guard)
}

/// A context is a fork that does not wait, and has no line.
pub fn context() -> Context {
    Context::spawning(0)
}

pub fn enter_context(context: Context) -> Entered {
    context.enter()
}

#[inline]
pub fn allocated(size: usize, replaces: usize) {
    region::allocated(&PROCESS.recorder, size, replaces);
}

#[inline]
pub fn freed(size: usize) {
    region::freed(&PROCESS.recorder, size);
}

/// Starts the profiler, since a program may have phases or steps and no regions.
fn recording<T>(work: impl FnOnce(&mut History) -> T) -> Option<T> {
    process::started().then(|| at_a_cost(work))?
}

#[inline]
fn at_a_cost<T>(work: impl FnOnce(&mut History) -> T) -> Option<T> {
    let began = PROCESS.recorder.clock.now();
    PROCESS.with_history(|history| (work(history), history.count_as_cost(began)).0)
}

/// For work that takes the history's lock itself.
fn costly<T>(work: impl FnOnce() -> T) -> T {
    let (began, result) = (PROCESS.recorder.clock.now(), work());
    PROCESS.with_history(|history| history.count_as_cost(began));
    result
}

pub struct Phase(Option<PhaseId>);

pub fn phase(name: &str) -> Phase {
    Phase(recording(|history| history.begin_phase(name)))
}

impl Drop for Phase {
    fn drop(&mut self) {
        self.0.and_then(|id| at_a_cost(|history| history.end_phase(id)));
    }
}

pub fn step() {
    recording(History::step);
}

pub fn meta(key: &str, value: &dyn Display) {
    // The user's `Display` may do anything, so it runs before the lock is taken.
    let value = value.to_string();
    PROCESS.with_history(|history| history.set_fact(key, &value));
}

pub fn set_paused(paused: bool) -> bool {
    PROCESS.with_history(|history| history.set_paused(paused)).unwrap_or(false)
}

pub fn save() {
    costly(|| process::save(Occasion::Request(Some("saved by the program"))));
}

pub fn reset() {
    at_a_cost(History::reset);
}

#[inline]
pub fn operation(name: &str) -> Operation {
    Operation::begin(name)
}

#[inline]
pub fn set_peer(operation: &mut Operation, peer: impl TryInto<u32>) {
    operation.message.peer = peer.try_into().ok();
}

#[inline]
pub fn set_bytes(operation: &mut Operation, bytes: impl Count) {
    operation.message.bytes = Some(bytes.count().try_into().unwrap_or(u64::MAX));
}

#[inline]
pub fn set_tag(operation: &mut Operation, tag: impl TryInto<i32>) {
    operation.message.tag = tag.try_into().ok();
}

pub fn mark(name: &str) {
    if PROCESS.settings().is_none_or(|settings| settings.wants_timeline) {
        recording(|history| history.mark(name));
    }
}

pub fn comm_time() -> Duration {
    at_a_cost(|history| history.comm_time()).unwrap_or_default()
}

pub fn reset_comm_time() {
    PROCESS.with_history(History::reset_comm_time);
}

pub fn snapshot() -> (Vec<Row>, Data) {
    let take = || {
        let data = process::profile(Occasion::Request(None)).unwrap_or_default();
        (unrecorded(|| rows(&data)), data)
    };
    costly(|| region::for_the_program(&PROCESS.recorder, take))
}

fn rows(data: &Data) -> Vec<Row> {
    let (outline, names) = (Outline::new(&data.paths, Order::Total), Names::new(data));
    let duration = |ns: u128| Duration::from_nanos(ns.try_into().unwrap_or(u64::MAX));
    let row = |&id: &usize| {
        let (key, stats) = (&data.paths[id].key, &data.paths[id].stats);
        Row {
            name: names.row(key),
            depth: outline.depth[id],
            calls: stats.calls as u64,
            total: duration(stats.total_ns),
            self_time: duration(stats.self_ns),
            wall: duration(stats.wall.sum_ns),
            cpu: stats.cpu_ns.map(duration),
            max: duration(stats.max_ns.into()),
            error: stats.error_ns.map(duration),
            device: stats.device_ns.map(duration),
            items: stats.work.items,
            bytes: stats.work.bytes,
            flops: stats.work.flops,
            allocations: stats.allocations as u64,
            allocated_bytes: stats.allocated_bytes,
        }
    };
    outline.preorder.iter().map(row).collect()
}

pub fn report(data: &Data) -> String {
    let text = || unrecorded(|| report::text(data, &report::Options::default()));
    region::for_the_program(&PROCESS.recorder, text)
}
