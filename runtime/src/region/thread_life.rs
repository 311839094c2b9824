//! A thread takes a lane when it first needs one, and gives it back when it ends.

use super::call;
use super::lane::{OwnLane, Recorder};
use super::this_thread::{Busy, unrecorded};
#[cfg(unix)]
use crate::os::stack::{Stack, signal_stack_size};
use crate::os::thread_name::Name;
use crate::parents::ThreadKind;
use crate::tree::{Arrival, TOP};

/// This thread's lane. Until [`attach`], the thread stands at the root.
#[inline]
pub fn take_lane(busy: &mut Busy, recorder: &'static Recorder) -> &'static OwnLane {
    busy.lane.get_or_insert_with(|| {
        recorder.thread_exit.set(release);
        recorder.take_lane(|change| unrecorded(change))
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
#[inline(never)]
fn place_thread(lane: &'static OwnLane, has_ended: bool) {
    const UNNAMED: Option<&str> = Some("unnamed thread");
    match rayon::current_thread_index() {
        Some(_) => put_under_row(lane, ThreadKind::Worker, Some("rayon workers")),
        None => lane.recorder.thread_names.with_own(has_ended, |name| {
            let (kind, row_name) = match name {
                Name::Main => (ThreadKind::Main, None),
                Name::Rough(_) | Name::None if lane.position.all.any_is_in_extern() => {
                    (ThreadKind::Foreign, UNNAMED)
                }
                Name::Given(name) | Name::Rough(name) => (ThreadKind::Other, Some(name)),
                Name::None => (ThreadKind::Other, UNNAMED),
            };
            put_under_row(lane, kind, row_name);
        }),
    }
    #[cfg(unix)]
    give_signal_stack(lane);
    lane.measures.scheduling.begin_thread();
    lane.recorder.sampler.thread_begins();
}

/// A stack overflow can only be reported on another stack. Rust's threads have one that is just large
/// enough for Rust's own handler, and C's have none.
#[cfg(unix)]
fn give_signal_stack(lane: &'static OwnLane) {
    const LEAST: usize = 32 * 1024;
    /// The program's own handlers may run on it too.
    const SIZE: usize = 256 * 1024;
    if lane.recorder.settings.get().is_some_and(|settings| settings.signals)
        && signal_stack_size() < LEAST
    {
        lane.signal_stack.get_or_init(|| Stack::new(SIZE)).iter().for_each(Stack::lend_to_signals);
    }
}

fn put_under_row(lane: &OwnLane, kind: ThreadKind, row_name: Option<&str>) {
    let tree = &lane.tree;
    let row = row_name.map(|name| {
        let row = tree.thread_row(name);
        row.count(true);
        row.note_change();
        &**row
    });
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
    lane.measures.device_time.end_thread();
    lane.measures.scheduling.end_thread();
    lane.recorder.sampler.thread_ends();
    #[cfg(unix)]
    lane.signal_stack.get().into_iter().flatten().for_each(Stack::take_back);
    lane.position.set_thread(ThreadKind::Unknown, None);
    // SAFETY: the thread no longer has the lane. A guard that it drops later uses its nodes only if
    // they are open in the lane that it has then.
    unsafe { lane.give_back() };
}
