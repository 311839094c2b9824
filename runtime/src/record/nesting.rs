//! Ends regions, also out of order.
//!
//! When a block ends, whatever is still open inside it was forgotten or has escaped, and is cut
//! short. When a region is stopped by hand, those opened since go on under its parent, so that
//! `timer = start!("next")` gives siblings. Such a continuation shows only once its own guard has
//! ended it: a forgotten region does not swallow the calls after it.

use super::call::{self, Progress};
use super::lane::{Busy, Lane};
use super::node::{Node, RESETS, Role};
use super::paths::MAX_DEPTH;
use super::site::Scope;
use crate::shared::Link;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

/// The first region that was still open at the end of the block around it.
pub static CUT_SHORT: Link<Node> = Link::new();

/// Where a continued call has been.
#[derive(Clone, Copy)]
pub struct Past {
    began_in: &'static Node,
    previous: &'static Node,
    /// Set if `began_in` has counted the call: the number of resets then.
    counted: Option<u64>,
}

/// Ends the call that began in `node`. Regions that are ended by hand pass their serial.
#[cold]
pub fn end(node: &'static Node, serial: Option<u64>) -> Option<Progress> {
    end_in(&*Busy::new()?, node, serial)
}

pub fn end_in(lane: &Lane, node: &'static Node, serial: Option<u64>) -> Option<Progress> {
    let is_ending = |frame: &&'static Node| {
        ptr::eq(frame.past.get().map_or(*frame, |past| past.began_in), node)
            && serial.is_none_or(|serial| serial == frame.serial.get())
    };
    let floor = lane.floor();
    let reachable = lane.current().chain().take_while(|&node| !ptr::eq(node, floor));
    let Some(ending) = reachable.filter(|node| node.is_frame()).find(is_ending) else {
        lane.end_later(node, serial);
        return None;
    };
    let mut survivors = Vec::new();
    while let Some(inner) = lane.current().frames().next().filter(|&inner| !ptr::eq(inner, ending))
    {
        let progress = call::close(lane, inner);
        if ending.site.source.scope == Scope::Hand && inner.site.source.scope != Scope::Poll {
            let counted = (inner.uncounted_at.get() != inner.calls.get()).then(|| RESETS.get());
            let past =
                inner.past.get().unwrap_or(Past { began_in: inner, previous: inner, counted });
            survivors.push((Past { previous: inner, ..past }, inner.serial.get(), progress));
        } else if CUT_SHORT.get().is_none() {
            CUT_SHORT.set(inner);
        }
    }
    let progress = call::close(lane, ending);
    confirm(ending);
    lane.leave_switch_of(ending);
    for (past, serial, progress) in survivors.into_iter().rev() {
        go_on(lane, past, serial, progress);
    }
    Some(progress)
}

/// A continued call has been ended by its guard. It is counted where it ended.
fn confirm(ended: &'static Node) {
    let Some(past) = ended.past.get() else { return };
    let stages = std::iter::successors(Some(ended), |stage| Some(stage.past.get()?.previous));
    stages.take(MAX_DEPTH as usize).for_each(|stage| stage.confirmed.store(true, Relaxed));
    if past.counted == Some(RESETS.get()) {
        ended.calls.add(1);
        past.began_in.heir.set(ended);
        past.began_in.calls.set(past.began_in.calls.get().saturating_sub(1));
        past.began_in.uncounted_at.set(u64::MAX);
    }
}

fn go_on(lane: &Lane, past: Past, serial: u64, progress: Progress) {
    let mut parent = lane.current();
    // A region that is forgotten in a loop would otherwise nest in itself without end.
    let is_leftover = matches!(parent.role, Role::Continued) && !parent.confirmed.load(Relaxed);
    if is_leftover && ptr::eq(parent.site, past.began_in.site) {
        call::close(lane, parent);
        parent = lane.current();
    }
    if parent.nesting >= MAX_DEPTH || !matches!(past.began_in.role, Role::Region) {
        return;
    }
    let node = lane.continuation(parent, past.began_in);
    node.past.set(Some(past));
    node.serial.set(serial);
    call::resume(
        lane,
        node,
        if let Progress::Ticked = progress { Progress::Timed(0) } else { progress },
    );
}

/// Shows the continuations that are open, though their guards have yet to end them. When the
/// program has returned, one that is left on its own was forgotten.
pub fn confirm_open(has_returned: bool) {
    for current in Lane::all().map(Lane::peek) {
        let is_continued = |frame: &&Node| matches!(frame.role, Role::Continued);
        if !has_returned || !current.frames().all(|frame| is_continued(&frame)) {
            current
                .frames()
                .filter(is_continued)
                .for_each(|frame| frame.confirmed.store(true, Relaxed));
        }
    }
}

/// For a thread that is ending.
pub fn close_everything(lane: &Lane) {
    lane.switches.borrow_mut().clear();
    while let Some(frame) = lane.current().frames().next() {
        call::close(lane, frame);
    }
}
