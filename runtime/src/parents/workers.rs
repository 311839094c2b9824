//! Finds the region that a rayon worker's job came from. Rayon does not say, so this goes by
//! which regions are open, which of them fork, and which sites their text names.

use super::forks::{fork, mentions, names, was_handed};
use super::position::{OwnPosition, Position, Positions, ThreadKind};
use crate::site::{Fork, Site};
use crate::tree::{Arrival, Node, OwnNode, Role, TOP};
use std::cell::Cell;
use std::ptr;

/// Whether a worker that waits in `current` has taken up another job, which begins with `site`.
pub fn is_stolen(own: &OwnPosition, current: &'static Node, site: &Site) -> bool {
    let is_called_here =
        || mentions(current, site, |body| body.called) || was_handed(current, site);
    if own.shared.kind() != ThreadKind::Worker || !current.is_frame() || is_called_here() {
        return false;
    }
    let is_its_own_job =
        current.lineage().any(|node| ptr::eq(node.site, site) && began_a_job(node));
    let mut open = own.all.all().flat_map(|position| position.current().frames());
    is_its_own_job || (fork(current) == Fork::Many && open.any(|frame| names(frame, site)))
}

fn began_a_job(node: &'static Node) -> bool {
    let is_guest = |parent: &Node| matches!(parent.role, Role::Anchor { origin, .. } if fork(origin) != Fork::One);
    fork(node.above()) == Fork::Many || node.parent.is_some_and(is_guest)
}

/// A choice of an origin holds while no thread outside the pool has moved, and the thread with the
/// chosen fork has opened or closed none.
#[derive(Clone, Copy)]
struct Validity {
    epoch: u64,
    forker: &'static Position,
    fork_changes: u64,
}

impl Validity {
    fn of(forker: &'static Position, epoch: u64) -> Self {
        Validity { epoch, forker, fork_changes: forker.fork_changes() }
    }

    #[inline(always)]
    fn holds(self, positions: &Positions) -> bool {
        self.epoch == positions.epoch() && self.fork_changes == self.forker.fork_changes()
    }
}

pub struct JobOrigin {
    pub place: &'static Node,
    pub arrival: Arrival,
    validity: Validity,
}

impl JobOrigin {
    /// For a job that begins with a call of `site`.
    pub fn find(own: &'static OwnPosition, site: &Site) -> JobOrigin {
        let epoch = own.all.observe_outsiders();
        let among = |is_named, fits: &dyn Fn(&'static Node) -> bool| {
            among_forks(own.all, epoch, is_named, fits)
        };
        let by_closure = among(true, &|frame| fork(frame) != Fork::None && was_handed(frame, site));
        by_closure.or_else(|| among(true, &|frame| names(frame, site))).unwrap_or_else(|| {
            let any = |kind| among(false, &|frame| fork(frame) == kind);
            let mut origin = any(Fork::Many)
                .or_else(|| any(Fork::One))
                .unwrap_or_else(|| without_forks(own, epoch));
            // A job does not come from a region of its own site, unless that one says so.
            let is_same = |node: &&'static Node| ptr::eq(node.site, site) && began_a_job(node);
            if let Some(same) = origin.place.lineage().filter(is_same).last() {
                origin.place = same.above();
            }
            origin
        })
    }
}

/// The common ancestor of each thread's innermost fork that `fits`.
fn among_forks(
    positions: &Positions,
    epoch: u64,
    is_named: bool,
    fits: &dyn Fn(&'static Node) -> bool,
) -> Option<JobOrigin> {
    let candidates = positions.all().filter_map(|position| {
        let (validity, current) = (Validity::of(position, epoch), position.current());
        let fork = current.frames().find(|frame| fits(frame))?;
        // A thread outside the pool sleeps in its loop, which may be further down than we can see.
        let is_further_down =
            !is_named && position.kind() != ThreadKind::Worker && !ptr::eq(current, fork);
        let (place, arrival) =
            if is_further_down { (current, Arrival::Guessed) } else { (fork, Arrival::Deduced) };
        Some(JobOrigin { place: place.place(), arrival, validity })
    });
    candidates.reduce(|one, other| {
        let is_shared =
            |node: &&'static Node| other.place.lineage().any(|theirs| theirs.path == node.path);
        let place = one.place.lineage().find(is_shared).unwrap_or(&TOP);
        let outer = if other.place.depth < one.place.depth { &other } else { &one };
        let arrival = if place.path == outer.place.path { outer.arrival } else { Arrival::Guessed };
        JobOrigin { place, arrival, validity: outer.validity }
    })
}

/// The main thread's path, unless another thread outside the pool may have sent the job.
fn without_forks(own: &'static OwnPosition, epoch: u64) -> JobOrigin {
    let currents_of = |kind| {
        own.all
            .all()
            .filter(move |position| position.kind() == kind)
            .map(|position| position.current())
    };
    let (place, arrival) =
        if currents_of(ThreadKind::Other).any(|node| node.frames().next().is_some()) {
            (own.shared.row().unwrap_or(&TOP), Arrival::Deduced)
        } else {
            (currents_of(ThreadKind::Main).next().map_or(&TOP, Node::place), Arrival::Guessed)
        };
    JobOrigin { place, arrival, validity: Validity::of(&own.shared, epoch) }
}

/// A worker's latest choices, so that a hot region at the top of a job does not search again.
#[derive(Default)]
pub struct KnownOrigins([Cell<Option<Known>>; 16]);

#[derive(Clone, Copy)]
struct Known {
    site: &'static Site,
    current: &'static OwnNode,
    anchor: &'static OwnNode,
    validity: Validity,
}

impl KnownOrigins {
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
        (is_same && known.validity.holds(own.all)).then_some(known.anchor)
    }

    pub fn remember(
        &self,
        site: &'static Site,
        current: &'static OwnNode,
        anchor: &'static OwnNode,
        origin: &JobOrigin,
    ) {
        self.slot(site).set(Some(Known { site, current, anchor, validity: origin.validity }));
    }
}
