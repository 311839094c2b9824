//! The ways into the recorder. Each starts the profiler if it has to, so nothing below has to know how.

use super::start::start;
use super::state::PROCESS;
use crate::measures::DeclaredWork;
use crate::region::{self, Busy, Guard, OwnLane};
use crate::site::{Site, Status};
use crate::tree::{OwnNode, key};
use crate::values::Value;
use std::sync::atomic::Ordering::Relaxed;

#[inline(always)]
pub fn enter<const N: usize>(site: &'static Site, labels: [Value; N]) -> Guard {
    let key = key(&labels);
    match Guard::at_first_try(site, key, &labels) {
        Some(guard) => guard,
        None if site.is_ignored() => Guard::NOTHING,
        // The copy keeps the labels in registers unless we get here.
        None => enter_by_search(site, key, &{ labels }),
    }
}

// It is `extern "C"` so that it cannot unwind, which spares each site a landing pad.
#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn enter_by_search(site: &'static Site, key: u64, labels: &[Value]) -> Guard {
    Guard::by_search(site, key, labels).unwrap_or_else(|| enter_first(site, labels))
}

#[cold]
fn enter_first(site: &'static Site, labels: &[Value]) -> Guard {
    let Some(mut busy) = Busy::new() else {
        PROCESS.was_reentered.store(true, Relaxed);
        return Guard::NOTHING;
    };
    start(&mut busy);
    match PROCESS.recorder.status(site) {
        Status::Ignored => Guard::NOTHING,
        _ => region::open_first(region::attach(&mut busy, &PROCESS.recorder), site, labels),
    }
}

/// Whether anything is recorded.
pub fn started() -> bool {
    Busy::new().is_some_and(|mut busy| start(&mut busy))
}

/// Gives `work` this thread's lane, unless nothing is recorded.
#[inline]
pub fn recording<T>(work: impl FnOnce(&'static OwnLane) -> T) -> Option<T> {
    let mut busy = Busy::new()?;
    start(&mut busy).then(|| work(region::attach(&mut busy, &PROCESS.recorder)))
}

/// Adds to the innermost open region, which for a rayon job may be another thread's.
#[inline(always)]
pub fn add_work(work: DeclaredWork) {
    #[inline(never)]
    fn search() -> Option<(&'static OwnLane, &'static OwnNode)> {
        recording(|lane| (lane, region::holder(lane)))
    }
    let known = region::own_lane().and_then(|lane| Some((lane, region::known_holder(lane)?)));
    if let Some((lane, node)) = known.or_else(search)
        && let Some(sums) = lane.sums_of(node)
    {
        work.add_to(sums);
        node.note_change();
    }
}
