//! Ends regions, also out of order.
//!
//! When a block ends, whatever is still open inside it was forgotten or has escaped, and is cut
//! short. When a region is stopped by hand, those opened since go on under its parent, so that
//! `timer = start!("next")` gives siblings. Such a continuation shows only once its own guard has
//! ended it: a forgotten region does not swallow the calls after it.

use super::call::{self, Progress};
use super::lane::{Busy, Lane};
use super::node::{Node, Role};
use super::site::Scope;
use crate::shared::Link;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

/// The first region that was still open at the end of the block around it.
pub static CUT_SHORT: Link<Node> = Link::new();

/// Ends the call that began in `node`. Regions that are ended by hand pass their serial.
#[cold]
pub fn end(node: &'static Node, serial: Option<u64>) -> Option<Progress> {
    end_in(&*Busy::new()?, node, serial)
}

pub fn end_in(lane: &Lane, node: &'static Node, serial: Option<u64>) -> Option<Progress> {
    let is_ending = |frame: &&'static Node| {
        ptr::eq(frame.continues.get().unwrap_or(frame), node)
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
            survivors.push((inner.continues.get().unwrap_or(inner), inner.serial.get(), progress));
        } else if CUT_SHORT.get().is_none() {
            CUT_SHORT.set(inner);
        }
    }
    let progress = call::close(lane, ending);
    if !ptr::eq(ending, node) {
        // The call belongs where it ended.
        ending.confirmed.store(true, Relaxed);
        ending.calls.add(node.calls.get().min(1));
        node.calls.set(node.calls.get().saturating_sub(1));
    }
    lane.leave_switch_of(ending);
    for (began_in, serial, progress) in survivors.into_iter().rev() {
        go_on(lane, began_in, serial, progress);
    }
    Some(progress)
}

fn go_on(lane: &Lane, began_in: &'static Node, serial: u64, progress: Progress) {
    let mut parent = lane.current();
    // A region that is forgotten in a loop would otherwise nest in itself without end.
    let is_leftover = matches!(parent.role, Role::Continued) && !parent.confirmed.load(Relaxed);
    if is_leftover && ptr::eq(parent.site, began_in.site) {
        call::close(lane, parent);
        parent = lane.current();
    }
    if parent.nesting >= super::paths::MAX_DEPTH || !matches!(began_in.role, Role::Region) {
        return;
    }
    let node = lane.continuation(parent, began_in);
    node.continues.set(Some(began_in));
    node.serial.set(serial);
    call::resume(
        lane,
        node,
        if let Progress::Ticked = progress { Progress::Timed(0) } else { progress },
    );
}

/// For a thread that is ending.
pub fn close_everything(lane: &Lane) {
    lane.switches.borrow_mut().clear();
    while let Some(frame) = lane.current().frames().next() {
        call::close(lane, frame);
    }
}
