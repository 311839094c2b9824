//! Opening and closing a call, in general. `guard` has the short cuts for the common cases.

use super::guard::{Exit, Guard};
use super::lane::{Busy, Lane};
use super::node::Node;
use super::paths::Found;
use super::site::{Fork, Site, Status};
use super::{Start, devices, hot, workers};
use crate::clock::{self, Cycles};
use crate::device;
use crate::values::Value;
use std::hint::black_box;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static REENTERED: AtomicBool = AtomicBool::new(false);

/// Whether the global allocator enters regions. None is recorded in finding out.
pub fn allocator_is_annotated() -> bool {
    let _busy = Busy::new();
    let mut probe = black_box(Vec::<u8>::with_capacity(1));
    probe.reserve(64);
    drop(black_box(probe));
    REENTERED.load(Relaxed)
}

/// Whether a precise region has more to do than to read the clock.
#[inline(always)]
pub fn needs_care(lane: &Lane) -> bool {
    lane.observed.load(Relaxed) | clock::is_paused() | device::is_active()
}

/// Opens a call whose node may not exist yet.
#[cold]
pub fn open_new(site: &'static Site, labels: &[Value], start: Start) -> Guard {
    let Some(lane) = Busy::with_lane() else {
        REENTERED.store(true, Relaxed);
        return Guard::nothing();
    };
    start();
    if site.status() == Status::Ignored {
        return Guard::nothing();
    }
    lane.attach();
    let (parent, displaces) = workers::parent_for(&lane, site);
    let (node, mut exit) = match lane.child(parent, site, labels) {
        Found::ToOpen(node) => (node, open(&lane, node)),
        Found::ToCount(node) => {
            node.calls.add(u64::from(!clock::is_paused()));
            (node, Exit::Nothing)
        }
    };
    if displaces {
        exit = lane.end_switch_with(node, exit);
    }
    Guard::new(node, exit)
}

pub fn open(lane: &Lane, node: &'static Node) -> Exit {
    let paused = clock::is_paused();
    let forks = node.fork != Fork::None;
    if !node.is_hot() && !forks && node.calls.get() + 1 >= node.review_at.get() {
        hot::review(lane, node);
    }
    node.calls.add(u64::from(!paused));
    node.uncounted_at.set(if paused { node.calls.get() } else { u64::MAX });
    if !node.is_hot() {
        resume(lane, node, Progress::Timed(0));
        return if forks { Exit::Careful } else { Exit::Precise };
    }
    resume(lane, node, Progress::Ticked);
    if paused || node.calls.get() < node.hot_until.get() {
        return Exit::Hot;
    }
    hot::begin_sample(node);
    Exit::Sampled
}

/// How far a call has got, and on which clock.
#[derive(Clone, Copy)]
pub enum Progress {
    Timed(Cycles),
    Ticked,
}

/// Makes `node` current and runs its clock.
pub fn resume(lane: &Lane, node: &'static Node, progress: Progress) {
    match progress {
        Progress::Ticked => {
            hot::notice_tick(lane);
            lane.set_current(node);
        }
        Progress::Timed(so_far) => {
            devices::before_opening(lane, node);
            lane.set_current(node);
            workers::note_boundary(lane, node);
            let now = clock::now();
            node.start_watch(now);
            node.began.set(now.saturating_sub(so_far));
            node.earlier_parts.set(so_far);
        }
    }
}

/// Stops the clock of the current node, which is a frame, and goes back from it.
pub fn close(lane: &Lane, node: &'static Node) -> Progress {
    let progress = if node.watch.is_running() {
        devices::before_closing(lane, node);
        Progress::Timed(lane.stop(node))
    } else {
        hot::notice_tick(lane);
        Progress::Ticked
    };
    lane.set_current(node.back);
    workers::note_boundary(lane, node);
    progress
}
