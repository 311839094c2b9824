//! Finds the region that a rayon worker's job came from. Rayon does not say, so this goes by
//! which regions are open, which of them fork, and which sites their text names.

use super::lane::{Lane, Owner};
use super::node::{Entry, Node, Role, STRUCTURE, TOP};
use super::paths::enclosing_body;
use super::site::{Body, Fork, Scope, Site};
use crate::shared::Counter;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// Changes when a thread outside the pool has moved since a worker looked at it.
#[repr(align(128))]
struct Epoch(AtomicU64);

static EPOCH: Epoch = Epoch(AtomicU64::new(1));

/// The witness of a choice that rests on no worker.
static ALWAYS: Counter = Counter::new();

pub fn reconsider() {
    EPOCH.0.fetch_add(1, SeqCst);
}

/// Tells the workers that have looked at this thread if it has moved in a way that matters.
#[inline]
pub fn note_boundary(lane: &Lane, node: &'static Node) {
    if node.fork != Fork::None {
        lane.fork_changes.add(1);
    }
    let matters = || {
        lane.owner() == Owner::Main
            || !node.back.is_frame()
            || node.frames().any(|frame| frame.fork != Fork::None)
    };
    if lane.observed.load(Relaxed) && matters() {
        lane.observed.store(false, Relaxed);
        reconsider();
    }
}

/// A worker's latest choices, so that a hot region at the top of a job does not search again.
pub struct Adoptions([Cell<Adoption>; 16]);

#[derive(Clone, Copy)]
struct Adoption {
    site: &'static Site,
    current: &'static Node,
    anchor: &'static Node,
    epoch: u64,
    /// The choice holds while this has the given value: another worker has the same forks open.
    witness: (&'static Counter, u64),
}

impl Adoptions {
    pub const fn new() -> Self {
        const NONE: Adoption = Adoption {
            site: &STRUCTURE,
            current: &TOP,
            anchor: &TOP,
            epoch: 0,
            witness: (&ALWAYS, 0),
        };
        Adoptions([const { Cell::new(NONE) }; 16])
    }

    #[inline(always)]
    fn slot(&self, site: &Site) -> &Cell<Adoption> {
        &self.0[(site.hash() >> 60) as usize]
    }

    #[inline(always)]
    pub fn parent(&self, site: &Site, current: &Node) -> Option<&'static Node> {
        let known = self.slot(site).get();
        let holds = ptr::eq(known.site, site)
            && ptr::eq(known.current, current)
            && known.epoch == EPOCH.0.load(Relaxed)
            && known.witness.0.get() == known.witness.1;
        holds.then_some(known.anchor)
    }

    /// [`holder`], if it is known.
    #[inline]
    pub fn holder(&self, lane: &Lane) -> Option<&'static Node> {
        self.parent(&STRUCTURE, lane.root)
    }
}

/// The node that takes what the thread does outside its own regions, or the innermost of those.
pub fn holder(lane: &Lane) -> &'static Node {
    match lane.current() {
        idle if ptr::eq(idle, lane.root) => adopt(lane, &STRUCTURE).0,
        current => current,
    }
}

/// The parent for a call of `site`, and whether going there has displaced open regions.
pub fn parent_for(lane: &Lane, site: &'static Site) -> (&'static Node, bool) {
    site.number();
    let current = lane.current();
    let is_new_job = ptr::eq(current, lane.root) || is_stolen(lane, site);
    if is_new_job { adopt(lane, site) } else { (current, false) }
}

fn adopt(lane: &Lane, site: &'static Site) -> (&'static Node, bool) {
    let (current, epoch) = (lane.current(), EPOCH.0.load(SeqCst));
    let Origin { place, entry, witness } = origin(lane, site);
    if !ptr::eq(lane.shared_frame(place), current) {
        // A future may outlive the job that first polls it.
        if site.source.scope == Scope::Poll {
            return (current, false);
        }
        lane.switch(place, entry);
        return (lane.current(), true);
    }
    let anchor = lane.anchor(current, place, entry);
    lane.adoptions.slot(site).set(Adoption { site, current, anchor, epoch, witness });
    (anchor, false)
}

/// Whether a worker that waits in a region has taken up another job, which begins with `site`.
fn is_stolen(lane: &Lane, site: &Site) -> bool {
    let current = lane.current();
    let is_called_here =
        || mentions(current, site, |body| body.called) || was_handed(current, site);
    if lane.owner() != Owner::Worker || !current.is_frame() || is_called_here() {
        return false;
    }
    let is_its_own_job =
        current.lineage().any(|node| ptr::eq(node.site, site) && began_a_job(node));
    let mut forks = Lane::all().flat_map(|lane| lane.peek().frames());
    is_its_own_job || (current.fork == Fork::Many && forks.any(|fork| names(fork, site)))
}

fn began_a_job(node: &'static Node) -> bool {
    let is_guest =
        |parent: &Node| matches!(parent.role, Role::Anchor(origin, _) if origin.fork != Fork::One);
    node.above().fork == Fork::Many || node.parent.is_some_and(is_guest)
}

/// Whether the site is in a list of the function that `frame` is in. In a function that forks, its
/// own name more likely means another type's method.
fn mentions(frame: &'static Node, site: &Site, list: fn(&Body) -> &[u32]) -> bool {
    enclosing_body(frame).is_some_and(|body| {
        let is_itself = site.source.body.as_ref().is_some_and(|own| ptr::eq(own, body));
        list(body).contains(&site.source.word)
            && (!is_itself || body.recurses || body.fork == Fork::None)
    })
}

/// Whether the region forks and its text names the site in the parallel part.
fn names(frame: &'static Node, site: &Site) -> bool {
    frame.fork != Fork::None && mentions(frame, site, |body| body.forked)
}

/// Whether the region's caller passed it a closure that names the site.
fn was_handed(frame: &'static Node, site: &Site) -> bool {
    let mut functions =
        frame.lineage().filter_map(|node| Some((node.site, node.site.source.body.as_ref()?)));
    functions.next().zip(functions.next()).is_some_and(|((taker, _), (_, caller))| {
        !ptr::eq(taker, site)
            && caller
                .handed
                .contains(&(u64::from(taker.source.word) << 32 | u64::from(site.source.word)))
    })
}

struct Origin {
    place: &'static Node,
    entry: Entry,
    witness: (&'static Counter, u64),
}

fn origin(own: &Lane, site: &Site) -> Origin {
    for outsider in Lane::all().filter(|lane| matches!(lane.owner(), Owner::Main | Owner::Other)) {
        outsider.observed.swap(true, SeqCst);
    }
    let by_closure = among_forks(true, |frame| frame.fork != Fork::None && was_handed(frame, site));
    let by_name = by_closure.or_else(|| among_forks(true, |frame| names(frame, site)));
    by_name.unwrap_or_else(|| {
        let any = |kind| among_forks(false, |frame| frame.fork == kind);
        let mut origin =
            any(Fork::Many).or_else(|| any(Fork::One)).unwrap_or_else(|| without_forks(own));
        // A job does not come from a region of its own site, unless that one says so.
        if let Some(same) = origin
            .place
            .lineage()
            .filter(|node| ptr::eq(node.site, site) && began_a_job(node))
            .last()
        {
            origin.place = same.above();
        }
        origin
    })
}

/// The common ancestor of each thread's innermost fork that `fits`.
fn among_forks(is_named: bool, fits: impl Fn(&'static Node) -> bool) -> Option<Origin> {
    let candidates = Lane::all().filter_map(|lane| {
        let (witness, current) = ((&lane.fork_changes, lane.fork_changes.get()), lane.peek());
        let fork = current.frames().find(|frame| fits(frame))?;
        // A thread outside the pool sleeps in its loop, which may be further down than we can see.
        let is_further_down = !is_named && lane.owner() != Owner::Worker && !ptr::eq(current, fork);
        let (place, entry) =
            if is_further_down { (current, Entry::Inferred) } else { (fork, Entry::Adopted) };
        Some(Origin { place: place.place(), entry, witness })
    });
    candidates.reduce(|one, other| {
        let is_shared =
            |node: &&'static Node| other.place.lineage().any(|theirs| theirs.path == node.path);
        let place = one.place.lineage().find(is_shared).unwrap_or(&TOP);
        let outer = if other.place.nesting < one.place.nesting { &other } else { &one };
        let is_sure = place.path == outer.place.path && outer.entry == Entry::Adopted;
        Origin {
            place,
            entry: if is_sure { Entry::Adopted } else { Entry::Inferred },
            witness: outer.witness,
        }
    })
}

/// The main thread's path, unless another thread outside the pool may have sent the job.
fn without_forks(own: &Lane) -> Origin {
    let lanes_of = |owner| Lane::all().filter(move |lane| lane.owner() == owner);
    let (place, entry) = if lanes_of(Owner::Other).any(|lane| lane.peek().frames().next().is_some())
    {
        (own.thread.get().unwrap_or(&TOP), Entry::Adopted)
    } else {
        (lanes_of(Owner::Main).next().map_or(&TOP, |main| main.peek().place()), Entry::Inferred)
    };
    Origin { place, entry, witness: (&ALWAYS, 0) }
}
