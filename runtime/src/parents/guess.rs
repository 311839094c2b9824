//! The one rule for a job whose fork the attribute did not see: it goes under the path that all the
//! threads that may have sent it have in common.

use super::position::{OwnPosition, Position, Positions, ThreadKind};
use crate::site::Site;
use crate::tree::{Arrival, Node, OwnNode, Role, STRUCTURE, TOP};
use std::cell::Cell;
use std::ptr;

pub struct Guess {
    pub place: &'static Node,
    pub arrival: Arrival,
    /// It holds until one of the threads that it rests on has moved.
    epoch: u64,
}

/// A worker that is idle, or in such a job itself, has sent nothing that we could place.
fn may_have_sent(position: &Position) -> bool {
    let current = position.current();
    position.kind() == ThreadKind::Main
        || (current.frames().next().is_some() && !current.chain().any(Node::is_guess))
}

fn is_job(node: &Node) -> bool {
    matches!(node.role, Role::Job { .. })
}

/// For a job on a thread of this kind that begins with a call of `site`. It is `None` if there are
/// no senders, and `Some(None)` if they have nothing in common.
fn common_place<Senders: Iterator<Item = &'static Position>>(
    senders: impl Fn() -> Senders,
    kind: ThreadKind,
    site: &Site,
) -> Option<Option<&'static Node>> {
    let place_of = |sender: &Position| {
        let current = sender.current();
        match (kind, sender.kind()) {
            (ThreadKind::Foreign, _) => current.frames().find(|frame| frame.site.source.is_extern),
            // A thread that waits in a fork that we saw is not in any other.
            _ if matches!(current.role, Role::Wait) => None,
            // A worker runs some of its own jobs, and may be in one now.
            (_, ThreadKind::Worker) => {
                let in_this_job = current.frames().take_while(|frame| !is_job(frame));
                Some(
                    in_this_job
                        .filter(|frame| ptr::eq(frame.site, site))
                        .last()
                        .map_or(current, Node::above),
                )
            }
            _ => Some(current),
        }
    };
    // If all are waiting, the job comes from inside one of their forks.
    let any_is_working = senders().any(|sender| place_of(sender).is_some());
    let places = senders().filter_map(|sender| {
        if any_is_working { place_of(sender) } else { Some(sender.current()) }
    });
    let places = places.map(Node::place);
    places.map(Some).reduce(|one, other| one?.common_place(other?))
}

impl Guess {
    /// For a thread that has no region open. Its stack will tell whether it is a pool's.
    pub fn for_a_sample(all: &Positions) -> &'static Node {
        let senders = || all.all().filter(|other| may_have_sent(other));
        common_place(senders, ThreadKind::Worker, &STRUCTURE).flatten().unwrap_or(&TOP)
    }

    /// For a job that begins with a call of `site`.
    pub fn make(own: &'static OwnPosition, site: &Site) -> Guess {
        let others = || own.all.all().filter(|&other| !ptr::eq(other, &own.shared));
        let epoch = own
            .all
            .observe(others().filter(|other| !other.kind().is_in_a_pool() || may_have_sent(other)));
        let senders = || others().filter(|other| may_have_sent(other));
        let common = common_place(senders, own.shared.kind(), site);
        let is_among_jobs = senders().any(|sender| sender.kind().is_in_a_pool());
        Guess {
            place: common.and_then(|common| common.or(own.shared.row())).unwrap_or(&TOP),
            arrival: if is_among_jobs { Arrival::GuessedAmongJobs } else { Arrival::Guessed },
            epoch,
        }
    }
}

/// A worker's latest guesses, so that a hot region at the top of a job does not search again.
#[derive(Default)]
pub struct Guesses([Cell<Option<Known>>; 16]);

#[derive(Clone, Copy)]
struct Known {
    site: &'static Site,
    current: &'static OwnNode,
    anchor: &'static OwnNode,
    epoch: u64,
}

impl Guesses {
    #[inline(always)]
    fn slot(&self, site: &Site) -> &Cell<Option<Known>> {
        &self.0[(site.hash() >> 60) as usize]
    }

    /// The anchor for a call of `site` that is made at `current`.
    #[inline(always)]
    pub fn anchor(
        &self,
        own: &OwnPosition,
        site: &Site,
        current: &OwnNode,
    ) -> Option<&'static OwnNode> {
        let known = self.slot(site).get()?;
        let is_same = ptr::eq(known.site, site) && ptr::eq(known.current, current);
        (is_same && known.epoch == own.all.epoch()).then_some(known.anchor)
    }

    pub fn remember(
        &self,
        site: &'static Site,
        current: &'static OwnNode,
        anchor: &'static OwnNode,
        guess: &Guess,
    ) {
        self.slot(site).set(Some(Known { site, current, anchor, epoch: guess.epoch }));
    }
}
