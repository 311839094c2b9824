//! Opens a call for which the guard found no node: the path is new, or a worker is in a job from no
//! known fork, and has to guess its parent.

use super::call::{self, Exit};
use super::chores::Chore;
use super::context::{shared_frame, switch};
use super::ending;
use super::guard::Guard;
use super::lane::OwnLane;
use crate::parents::{Guess, Switch};
use crate::site::{Scope, Site, Status};
use crate::tree::{Found, OwnNode, Role, STRUCTURE};
use crate::values::Value;
use std::ptr;

pub fn open_first(lane: &'static OwnLane, site: &'static Site, labels: &[Value]) -> Guard {
    lane.recorder.numbering.give_hash(site);
    let current = lane.tree.current();
    // A worker that waits takes up other jobs, and a job that we know of would be current.
    let is_waiting =
        matches!(current.role, Role::Wait) && lane.position.shared.kind().is_in_a_pool();
    let is_new_job = lane.tree.is_at_root() || is_waiting;
    let (parent, switch) = if is_new_job { go_by_guess(lane, site) } else { (current, None) };
    let role = match lane.recorder.status(site) {
        _ if site.source.scope == Scope::Fork => Role::Wait,
        Status::Hidden => Role::Hidden,
        _ => Role::Region,
    };
    match lane.tree.child(parent, site, labels, role) {
        Found::ToOpen(node) => {
            lane.chores.add(if node.calls() == 0 { Chore::NewNode } else { Chore::Search });
            if let Some(serial) = switch {
                lane.switches.change(serial, |switch| Switch { ends_with: Some(node), ..switch });
            }
            let exit = call::open(lane, node);
            Guard::new(node, if switch.is_some() { Exit::General } else { exit }, current)
        }
        Found::ToCount(node) => {
            lane.chores.add(Chore::Search);
            node.set_calls(node.calls() + u64::from(!lane.timer.clock.is_paused()));
            node.note_change();
            switch.inspect(|&serial| ending::leave(lane, serial));
            Guard::new(node, Exit::Nothing, current)
        }
    }
}

/// Returns the parent for a job that begins with `site`, and the switch if it took one to get there.
fn go_by_guess(lane: &'static OwnLane, site: &'static Site) -> (&'static OwnNode, Option<u64>) {
    let (current, guess) = (lane.tree.current(), Guess::make(&lane.position, site));
    let kept = shared_frame(lane, guess.place);
    if ptr::eq(kept, current) {
        let anchor = lane.tree.anchor(current, guess.place, guess.arrival, 0);
        lane.guesses.remember(site, current, anchor, &guess);
        (anchor, None)
    } else if site.source.scope == Scope::Poll {
        // A future may outlive the job that first polls it.
        (current, None)
    } else {
        let serial = switch(lane, kept, guess.place, guess.arrival);
        (lane.tree.current(), Some(serial))
    }
}

/// The node that takes what the thread does now: its innermost region, or for a worker that has none
/// open, the anchor of its job.
pub fn holder(lane: &'static OwnLane) -> &'static OwnNode {
    known_holder(lane).unwrap_or_else(|| go_by_guess(lane, &STRUCTURE).0)
}

/// [`holder`], if that takes no search.
#[inline(always)]
pub fn known_holder(lane: &OwnLane) -> Option<&'static OwnNode> {
    match lane.tree.is_at_root() {
        false => Some(lane.tree.current()),
        true => lane.guesses.anchor(&lane.position, &STRUCTURE, lane.tree.root),
    }
}
