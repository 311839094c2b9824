//! Ends calls and switches, also out of order.
//!
//! When a block ends, whatever is still open inside it was forgotten or has escaped, and is cut
//! short. When a region is stopped by hand, the calls opened since move under its parent, so that
//! `timer = start!("next")` gives siblings.

use super::call;
use super::lane::OwnLane;
use crate::parents::{CallId, Switch};
use crate::profile::Fold;
use crate::site::Scope;
use crate::timing::Progress;
use crate::tree::{MAX_DEPTH, Node, OwnNode, Role};
use std::ptr;

/// A guard that is forgotten in a loop would nest in itself without end. So with this many moved
/// calls open, the innermost is taken for forgotten, and makes way for the next.
const MOST_MOVED: usize = 64;

/// Returns how far the call had got, or `None` if it does not end now.
pub fn end(lane: &OwnLane, call: CallId) -> Option<Progress> {
    let is_meant = |frame: &'static OwnNode| {
        ptr::eq(lane.moves.began_in(frame), call.began_in)
            && call.serial.is_none_or(|serial| serial == frame.serial.get())
    };
    let (current, floor) =
        (lane.tree.current(), lane.switches.latest().map(|switch| switch.anchor));
    let mut in_reach =
        current.own_chain().take_while(|&node| floor.is_none_or(|floor| !ptr::eq(node, floor)));
    let Some(ending) = in_reach.find(|&node| is_meant(node)) else {
        // A call from before the latest switch ends when that is undone. Any other is over already.
        if current.own_frames().any(is_meant) || lane.switches.any_suspended(is_meant) {
            lane.switches.latest().inspect(|_| lane.switches.to_end.push(call));
        }
        return None;
    };
    let (survivors, earlier_survivors) = (&lane.survivors, lane.survivors.length());
    for inner in call::frames_inside(lane, ending) {
        let progress = call::close(lane, inner);
        if ending.site.source.scope == Scope::Hand && inner.site.source.scope != Scope::Poll {
            survivors.push((inner, lane.moves.began_in(inner), progress));
        } else {
            lane.moves.note_cut_short(inner);
        }
    }
    let progress = call::close(lane, ending);
    lane.moves.confirm(ending);
    if let Some(Switch { ends_with: Some(job), serial, .. }) = lane.switches.latest()
        && ptr::eq(job, ending)
    {
        leave(lane, serial);
    }
    while let Some((earlier, began_in, progress)) = survivors.pop_above(earlier_survivors) {
        move_here(lane, earlier, began_in, progress);
    }
    Some(progress)
}

/// Lets the call that was open in `earlier` go on under the current node.
fn move_here(lane: &OwnLane, earlier: &OwnNode, began_in: &'static Node, progress: Progress) {
    let has_moved = |node: &Node| matches!(node.role, Role::Continued);
    let current = lane.tree.current();
    if has_moved(current) && current.frames().filter(|frame| has_moved(frame)).count() >= MOST_MOVED
    {
        call::close(lane, current);
    }
    let parent = lane.tree.current();
    if parent.depth >= MAX_DEPTH
        || !matches!(began_in.role, Role::Region | Role::Folded(Fold::Labels))
    {
        return;
    }
    let Some(node) = lane.tree.continuation(parent, began_in) else { return };
    lane.moves.confirm(earlier);
    lane.moves.note_move(began_in, earlier, node);
    earlier.hand_call_to(node);
    // A continuation has too few calls to turn hot.
    let so_far = if let Progress::Timed(so_far) = progress { so_far } else { 0 };
    call::resume(lane, node, Progress::Timed(so_far));
}

/// Undoes a switch, as soon as those after it are undone.
pub fn leave(lane: &OwnLane, serial: u64) {
    lane.switches.change(serial, |switch| Switch { is_left: true, ..switch });
    while let Some(switch) = lane.switches.pop_if_left() {
        undo(lane, switch);
    }
}

fn undo(lane: &OwnLane, switch: Switch) {
    call::close_down_to(lane, switch.anchor.own_frames().next().unwrap_or(lane.tree.root));
    while let Some((node, progress)) = lane.switches.suspended.pop_above(switch.suspended_from) {
        call::resume(lane, node, progress);
        node.set_suspended(false);
    }
    lane.tree.set_current(switch.previous);
    lane.position.announce();
    // A call from before an earlier switch goes back on top of the stack, now as that one's.
    let to_end = &lane.switches.to_end;
    for _ in switch.to_end_from..to_end.length() {
        (to_end.length() > switch.to_end_from)
            .then(|| end(lane, to_end.remove(switch.to_end_from)));
    }
}
