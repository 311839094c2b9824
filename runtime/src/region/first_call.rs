//! Opens a call for which the guard found no node: the path is new, or a rayon worker has begun a
//! job, whose parent it has to look for.

use super::call::{self, Exit};
use super::context::{shared_frame, switch};
use super::ending;
use super::guard::Guard;
use super::lane::OwnLane;
use crate::parents::{JobOrigin, is_stolen};
use crate::site::{Scope, Site, Status};
use crate::tree::{Found, OwnNode, Role, STRUCTURE};
use crate::values::Value;
use std::ptr;

pub fn open_first(lane: &'static OwnLane, site: &'static Site, labels: &[Value]) -> Guard {
    lane.recorder.numbering.give_hash(site);
    let current = lane.tree.current();
    let is_new_job = lane.tree.is_at_root() || is_stolen(&lane.position, current, site);
    let (parent, switch) = if is_new_job { go_to_origin(lane, site) } else { (current, None) };
    let role =
        if lane.recorder.status(site) == Status::Hidden { Role::Hidden } else { Role::Region };
    match lane.tree.child(parent, site, labels, role) {
        Found::ToOpen(node) => {
            switch
                .inspect(|_| _ = lane.switches.with_latest(|switch| switch.ends_with = Some(node)));
            let exit = call::open(lane, node);
            Guard::new(node, if switch.is_some() { Exit::General } else { exit }, current)
        }
        Found::ToCount(node) => {
            node.set_calls(node.calls() + u64::from(!lane.timer.clock.is_paused()));
            switch.inspect(|&serial| ending::leave(lane, serial));
            Guard::new(node, Exit::Nothing, current)
        }
    }
}

/// Returns the parent for a job that begins with `site`, and the switch if it took one to get there.
fn go_to_origin(lane: &'static OwnLane, site: &'static Site) -> (&'static OwnNode, Option<u64>) {
    let (current, origin) = (lane.tree.current(), JobOrigin::find(&lane.position, site));
    if ptr::eq(shared_frame(lane, origin.place), current) {
        let anchor = lane.tree.anchor(current, origin.place, origin.arrival, 0);
        lane.known_origins.remember(site, current, anchor, &origin);
        (anchor, None)
    } else if site.source.scope == Scope::Poll {
        // A future may outlive the job that first polls it.
        (current, None)
    } else {
        let serial = switch(lane, origin.place, origin.arrival);
        (lane.tree.current(), Some(serial))
    }
}

/// The node that takes what the thread does now: its innermost region, or for a worker that has none
/// open, the anchor of its job.
pub fn holder(lane: &'static OwnLane) -> &'static OwnNode {
    known_holder(lane).unwrap_or_else(|| go_to_origin(lane, &STRUCTURE).0)
}

/// [`holder`], if that takes no search.
#[inline(always)]
pub fn known_holder(lane: &OwnLane) -> Option<&'static OwnNode> {
    match lane.tree.is_at_root() {
        false => Some(lane.tree.current()),
        true => lane.known_origins.anchor(&lane.position, &STRUCTURE, lane.tree.root),
    }
}
