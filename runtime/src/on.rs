//! What the public names do with `profile` on.

use crate::process::{self, start};
use crate::profile::outline::{Order, Outline};
use crate::record::{self, PhaseId, Session, unrecorded};
use crate::report::{self, Names};
use crate::values::Count;
use crate::{Profile, Row};
use std::fmt::Display;
use std::time::Duration;

pub use crate::communication::Operation;
pub use crate::profile::Profile as Data;
pub use crate::record::memory::{allocated, freed};
pub use crate::record::{ByHand as Region, Entered, Guard, Place as Context};

#[doc(hidden)]
pub mod expansion {
    use crate::process::start;
    use crate::record::{self, Guard};
    use crate::values::Value;

    pub use crate::record::{Body, Fork, Listed, Name, Scope, Site, Source, Task, Work};
    pub use inventory::submit;

    pub const IS_ON: bool = true;

    #[inline(always)]
    pub fn enter<const N: usize>(site: &'static Site, labels: [Value; N]) -> Guard {
        record::enter(site, labels, start)
    }

    #[inline(always)]
    pub fn enter_with_work<const N: usize>(
        site: &'static Site,
        labels: [Value; N],
        work: Work,
    ) -> Guard {
        enter(site, labels).with_work(work)
    }

    #[inline(always)]
    pub fn add_work(work: Work) {
        record::add_work(work, start);
    }

    /// Rayon calls `map_init`'s first closure once for each job, and not for each item.
    #[doc(hidden)]
    #[macro_export]
    macro_rules! __carry {
        ($iterator:expr) => {
            $iterator.map_init(
                {
                    let context = $crate::context();
                    move || context.enter()
                },
                |_, item| item,
            )
        };
    }
}

#[inline(always)]
pub fn by_hand(guard: Guard) -> Region {
    Region::new(guard)
}

pub fn context() -> Context {
    Context::here(start)
}

pub fn enter_context(context: Context) -> Entered {
    context.enter(start)
}

/// Starts the profiler, since a program may have phases or steps and no regions.
fn recording<T>(work: impl FnOnce(&mut Session) -> T) -> Option<T> {
    unrecorded(start);
    record::is_recording().then(|| Session::with(work))?
}

pub struct Phase(Option<PhaseId>);

pub fn phase(name: &str) -> Phase {
    Phase(recording(|session| session.begin_phase(name)))
}

impl Drop for Phase {
    fn drop(&mut self) {
        self.0.and_then(|id| Session::with(|session| session.end_phase(id)));
    }
}

pub fn step() {
    recording(Session::step);
}

pub fn meta(key: &str, value: &dyn Display) {
    // The user's `Display` may do anything, so it runs before the lock is taken.
    let value = value.to_string();
    Session::with(|session| session.meta.insert(key.to_owned(), value));
}

pub fn set_paused(paused: bool) -> bool {
    Session::with(|session| session.set_paused(paused)).unwrap_or(false)
}

pub fn reset() {
    Session::with(Session::reset);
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
    operation.message.bytes = Some(bytes.count());
}

#[inline]
pub fn set_tag(operation: &mut Operation, tag: impl TryInto<i32>) {
    operation.message.tag = tag.try_into().ok();
}

pub fn mark(name: &str) {
    if record::settings().is_none_or(|settings| settings.wants_timeline) {
        recording(|session| session.mark(name));
    }
}

pub fn comm_time() -> Duration {
    Session::with(|session| session.comm_time()).unwrap_or_default()
}

pub fn reset_comm_time() {
    Session::with(Session::reset_comm_time);
}

pub fn snapshot() -> Profile {
    record::confirm_open(false);
    let Some(data) = process::profile(None, true) else { return Profile::default() };
    let rows = unrecorded(|| rows(&data));
    Profile { rows, data }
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
    unrecorded(|| report::text(data, &report::Options::default()))
}
