//! Switches a thread to another call path for a while.

use super::call;
use super::chores::Chore;
use super::ending;
use super::lane::OwnLane;
use super::this_thread::Busy;
use crate::parents::Switch;
use crate::tree::{Arrival, Node, OwnNode, TOP};
use std::marker::PhantomData;

/// Puts this thread below a call path, which may be another thread's.
pub fn enter_below(lane: &OwnLane, path: &'static Node) -> Switched {
    Switched::new(switch(lane, shared_frame(lane, path), path, Arrival::Placed))
}

/// Puts the thread back when it is dropped.
pub struct Switched {
    serial: u64,
    not_send: PhantomData<*const ()>,
}

impl Switched {
    pub(super) fn new(serial: u64) -> Self {
        Switched { serial, not_send: PhantomData }
    }
}

impl Drop for Switched {
    fn drop(&mut self) {
        if let Some(busy) = Busy::new() {
            busy.lane().inspect(|lane| ending::leave(lane, self.serial));
        }
    }
}

/// The innermost open region that `place` is at or under, which can keep running; or the root.
pub fn shared_frame(lane: &OwnLane, place: &'static Node) -> &'static OwnNode {
    // A hidden frame has its parent's path, and a job its fork's. One job is not inside another.
    let contains = |frame: &&'static OwnNode| {
        let is_a_sibling = place.is_fork() && frame.path == place.path && !frame.is_fork();
        !is_a_sibling
            && (frame.path == TOP.path || place.lineage().any(|node| node.path == frame.path))
    };
    lane.tree.current().own_frames().find(contains).unwrap_or(lane.tree.root)
}

/// Suspends the calls inside `kept`, and returns the switch's serial.
pub fn switch(
    lane: &OwnLane,
    kept: &'static OwnNode,
    place: &'static Node,
    arrival: Arrival,
) -> u64 {
    let tree = &lane.tree;
    let (previous, serial) = (tree.current(), tree.next_serial());
    lane.chores.add(Chore::Switch);
    let switches = &lane.switches;
    let suspended_from = switches.suspended.length();
    for node in call::frames_inside(lane, kept) {
        node.set_suspended(true);
        switches.suspended.push((node, call::close(lane, node)));
    }
    let has_suspended = switches.suspended.length() > suspended_from;
    let layer = switches.latest().map_or(0, |latest| latest.layer) + u32::from(has_suspended);
    let anchor = tree.anchor(kept, place, arrival, layer);
    tree.set_current(anchor);
    lane.position.announce();
    switches.push(Switch {
        serial,
        previous,
        anchor,
        layer,
        ends_with: None,
        is_left: false,
        suspended_from,
        to_end_from: switches.to_end.length(),
    });
    serial
}
