//! A thread takes a lane when it first needs one, and gives it back when it ends.

use super::call;
use super::lane::{OwnLane, Recorder};
use super::this_thread::Busy;
use crate::os::thread;
use crate::parents::ThreadKind;
use crate::tree::{Arrival, TOP};

/// This thread's lane. Until [`attach`], the thread stands at the root.
#[inline]
pub fn take_lane(busy: &mut Busy, recorder: &'static Recorder) -> &'static OwnLane {
    busy.lane.get_or_insert_with(|| {
        thread::call_at_exit(release);
        recorder.take_lane()
    })
}

/// This thread's lane, ready for regions.
#[inline]
pub fn attach(busy: &mut Busy, recorder: &'static Recorder) -> &'static OwnLane {
    let lane = take_lane(busy, recorder);
    if recorder.wants_timeline() && !lane.measures.log.is_on() {
        lane.measures.log.turn_on();
    }
    if lane.position.shared.kind() == ThreadKind::Unknown {
        place_thread(lane, busy.has_ended());
    }
    lane
}

/// Works out what kind of thread this is, and puts it under its row.
#[cold]
fn place_thread(lane: &'static OwnLane, has_ended: bool) {
    // Asking for the thread's name panics once the standard library has cleaned it up.
    let this = (!has_ended).then(std::thread::current);
    let name = this.as_ref().and_then(|this| this.name());
    let (kind, row_name) = match rayon::current_thread_index() {
        Some(_) => (ThreadKind::Worker, Some("rayon workers")),
        None if thread::is_main(name) => (ThreadKind::Main, None),
        None if name.is_none() && lane.position.all.any_is_in_extern() => {
            (ThreadKind::Foreign, Some("unnamed thread"))
        }
        None => (ThreadKind::Other, name.or(Some("unnamed thread"))),
    };
    let tree = &lane.tree;
    let row =
        row_name.map(|name| tree.thread_row(name)).inspect(|row| row.count(true)).map(|row| &**row);
    // A worker stays at the root, and finds a place for each job.
    if !kind.is_in_a_pool() {
        tree.set_current(tree.anchor(tree.root, row.unwrap_or(&TOP), Arrival::Placed, 0));
    }
    lane.position.set_thread(kind, row);
}

/// Runs when a thread ends, after its thread-local destructors.
fn release() {
    let Some(mut busy) = Busy::new() else { return };
    let Some(lane) = busy.end() else { return };
    lane.switches.abandon();
    call::close_down_to(lane, lane.tree.root);
    lane.tree.set_current(lane.tree.root);
    lane.measures.heap.report();
    lane.position.set_thread(ThreadKind::Unknown, None);
    // SAFETY: the thread no longer has the lane. A guard that it drops later uses its nodes only if
    // they are open in the lane that it has then.
    unsafe { lane.give_back() };
}
