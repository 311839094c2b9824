//! Opens a job: the part of a fork's work that one thread does in one go.

use super::call;
use super::context::{Switched, shared_frame, switch};
use super::first_call::holder;
use super::guard::Guard;
use super::lane::OwnLane;
use super::this_thread::own_lane;
use crate::parents::{JOB, Outstanding, SPAWN};
use crate::tree::{Arrival, Node, Role};
use crate::values::Value;
use std::ptr;

/// A job has a node under the current one only if it can run there with nothing suspended.
#[inline(always)]
pub fn open_known_job(fork_path: u64) -> Option<Guard> {
    let current = own_lane()?.tree.current();
    // One iterator may have several carriers. Its job is timed once.
    if current.path == fork_path && matches!(current.role, Role::Job { .. }) {
        return Some(Guard::NOTHING);
    }
    Guard::under_current(&JOB, fork_path)
}

/// Its guard ends the job, or else undoing its switch does.
pub fn open_job(
    lane: &'static OwnLane,
    origin: &'static Node,
    is_by_hand: bool,
) -> (Guard, Option<Switched>) {
    let (current, shared) = (lane.tree.current(), shared_frame(lane, origin));
    if !is_by_hand && ptr::eq(shared, current) {
        let node = lane.tree.job(current, &JOB, origin);
        return (Guard::new(node, call::open(lane, node), current), None);
    }
    // A stolen job may come from another call of the regions around it, and must not lengthen this one.
    let wait = || shared.own_frames().find(|frame| frame.is_fork()).unwrap_or(lane.tree.root);
    let switched = Switched::new(switch(
        lane,
        if is_by_hand { shared } else { wait() },
        origin,
        Arrival::Placed,
    ));
    call::open(lane, lane.tree.job(lane.tree.current(), &JOB, origin));
    (Guard::NOTHING, Some(switched))
}

/// Counts a fork that does not wait. `None` if it is past a limit on the tree.
pub fn spawn(lane: &'static OwnLane, line: u32) -> Option<(&'static Node, &'static Outstanding)> {
    let node =
        lane.tree.child(holder(lane), &SPAWN, &[Value::Integer(line.into())], Role::Spawn).node();
    node.is_fork().then_some(())?;
    node.count(!lane.timer.clock.is_paused());
    node.note_change();
    Some((node, lane.outstanding.get_or_make(node, Outstanding::default)))
}
