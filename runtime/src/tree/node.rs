//! A node: one call path on one thread, with its calls and their time. It has at most one open
//! call, running or suspended, so it also holds the state of that call.

use super::arena::Arena;
use super::children::{Child, Children};
use super::key::{are_equal, hash, is_exact};
use crate::profile::{Fold, Kind};
use crate::shared::{Counter, Stopwatch};
use crate::site::{Name, Scope, Site};
use crate::values::Value;
use std::cell::Cell;
use std::iter::successors;
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};

/// A reading of the precise clock, or a difference of two.
pub type Cycles = u64;

/// The site of the nodes that only give the tree its shape.
pub static STRUCTURE: Site = Site::built_in(Kind::Region, Name::Text(""), Scope::Block);

/// The empty path. It is in no tree, so nothing writes to it.
pub static TOP: Node = Node::root(&TOP_CHANGED);
static TOP_CHANGED: AtomicU64 = AtomicU64::new(0);

/// How a node shows in the profile.
#[derive(Clone, Copy)]
pub enum Role {
    Root,
    /// The row under which a thread's regions stand. It is never open.
    Thread,
    /// Stands for a path, perhaps another thread's, so that regions can run under it.
    Anchor {
        origin: &'static Node,
        arrival: Arrival,
    },
    Region,
    /// Takes the calls that are past a limit.
    Folded(Fold),
    /// The rest of a call whose parent was stopped before it.
    Continued,
    /// Has no row, and passes its children on to its parent.
    Hidden,
    /// A fork, which is open while its thread waits for the jobs. Like the next two, it has no row.
    Wait,
    /// A fork that does not wait. It is never open.
    Spawn,
    /// A job of the fork `origin`, which is perhaps another thread's.
    Job {
        origin: &'static Node,
    },
}

/// How a thread came to be under an anchor.
#[derive(Clone, Copy, PartialEq)]
pub enum Arrival {
    /// It was put there, and stays until it is moved.
    Placed,
    /// It went there for one region, in a job that came from no known fork.
    Guessed,
    /// Likewise, while jobs of known forks were running.
    GuessedAmongJobs,
}

/// Which of a node's calls need nothing but the node. `until` is the number of the first that does
/// need more.
#[derive(Clone, Copy, PartialEq)]
pub enum Shortcut {
    None,
    /// They are counted, and timed on the node's stopwatch.
    Timed {
        until: u64,
    },
    /// They are only counted.
    Counted {
        until: u64,
    },
}

/// What any thread may read.
#[repr(C)]
pub struct Node {
    /// Calls before this one need only be counted. A reader shuts that shortcut with the sign bit.
    counted_until: AtomicI64,
    pub site: &'static Site,
    /// The labels as one word.
    pub key: u64,
    calls: Counter,
    watch: Stopwatch,
    /// When the open call would have begun, had it never been suspended.
    began: Counter,
    longest: Counter,
    pub labels: &'static [Value<'static>],
    /// Nodes are numbered as they are made, so a parent comes before its children.
    pub index: u32,
    /// The length of the path, with hidden nodes.
    pub depth: u16,
    is_suspended: AtomicBool,
    /// A hash of the path, equal on every thread.
    pub path: u64,
    pub parent: Option<&'static Node>,
    pub role: Role,
    /// The word of the tree's `Changes` that has this node's bit.
    changed: &'static AtomicU64,
}

/// All that a counted call touches is in the first cache line.
#[repr(C, align(64))]
pub struct OwnNode {
    pub(super) children: Children<OwnNode>,
    /// With `counted_until`, it keeps the [`Shortcut`] so that each kind takes one comparison. The
    /// number of the other kind is 0.
    timed_until: Cell<u64>,
    node: Node,
    /// What is current after a call. Only the root has none.
    pub back: Option<&'static OwnNode>,
    /// Tells the open call from an earlier one that was cut short, and whose guard is still about.
    pub serial: Cell<u64>,
    /// What `calls` was when the open call began, if that call is not counted; else the highest number.
    uncounted_at: Cell<u64>,
    pub(super) own_parent: Option<&'static OwnNode>,
    /// On a node that takes a site's calls past a limit: how many nodes have been made within it.
    pub(super) values: Cell<u32>,
}

const _: () = assert!(std::mem::offset_of!(OwnNode, node.calls) + size_of::<Counter>() <= 64);
const _: () = assert!(size_of::<OwnNode>() <= 3 * 64);

impl Node {
    pub(super) const fn root(changed: &'static AtomicU64) -> Self {
        Node {
            counted_until: AtomicI64::new(0),
            changed,
            site: &STRUCTURE,
            key: 0,
            calls: Counter::new(),
            watch: Stopwatch::new(),
            began: Counter::new(),
            longest: Counter::new(),
            labels: &[],
            index: 0,
            depth: 0,
            path: 0,
            parent: None,
            role: Role::Root,
            is_suspended: AtomicBool::new(false),
        }
    }

    #[inline(always)]
    pub fn calls(&self) -> u64 {
        self.calls.get()
    }

    /// The time on the stopwatch, with an open call up to `now`.
    #[inline]
    pub fn cycles(&self, now: Cycles) -> Cycles {
        self.watch.read(now)
    }

    /// Whether the stopwatch is running.
    #[inline]
    pub fn is_running(&self) -> bool {
        self.watch.is_running()
    }

    #[inline]
    pub fn is_suspended(&self) -> bool {
        self.is_suspended.load(Relaxed)
    }

    #[inline]
    pub fn began(&self) -> Cycles {
        self.began.get()
    }

    #[inline]
    pub fn longest(&self) -> Cycles {
        self.longest.get()
    }

    /// Tells the next step or phase to read this node. Any thread may, after it has changed a sum.
    /// A call that is still open needs no note, as readers look at those anyway.
    #[inline(always)]
    pub fn note_change(&self) {
        let bit = 1 << (self.index % 64);
        if self.changed.load(Relaxed) & bit == 0 {
            self.changed.fetch_or(bit, Release);
        }
    }

    /// A call that is only counted notes no change. So a reader sends the node's next call the long
    /// way, which does. Returns whether calls could take the shortcut until now.
    #[inline]
    pub fn shut_counting_shortcut(&self) -> bool {
        let was_open = self.counted_until.load(Relaxed) > 0;
        if was_open {
            self.counted_until.fetch_or(i64::MIN, Relaxed);
        }
        was_open
    }

    /// For a reset, from any thread. At worst, a call that ends just then is still remembered.
    pub fn forget_longest(&self) {
        self.longest.set(0);
    }

    /// Whether calls are opened and closed in it.
    #[inline]
    pub fn is_frame(&self) -> bool {
        !matches!(self.role, Role::Root | Role::Thread | Role::Anchor { .. } | Role::Spawn)
    }

    pub fn is_fork(&self) -> bool {
        matches!(self.role, Role::Wait | Role::Spawn)
    }

    pub fn is_guess(&self) -> bool {
        matches!(self.role, Role::Anchor { arrival, .. } if arrival != Arrival::Placed)
    }

    /// Whether there is a guess on the way to it, on any thread.
    pub fn rests_on_a_guess(&'static self) -> bool {
        let cause = |node: &&'static Node| match node.role {
            Role::Anchor { origin, .. } | Role::Job { origin } => Some(origin),
            _ => node.parent,
        };
        successors(Some(self), cause).any(Node::is_guess)
    }

    /// This node and its parents in its own tree.
    pub fn chain(&'static self) -> impl Iterator<Item = &'static Node> {
        successors(Some(self), |node| node.parent)
    }

    /// From the current node, these are the calls that are running, the innermost first.
    pub fn frames(&'static self) -> impl Iterator<Item = &'static Node> {
        self.chain().filter(|node| node.is_frame())
    }

    /// The node that gives this one's position in the profile.
    pub fn place(&'static self) -> &'static Node {
        let found = self.chain().find_map(|node| match node.role {
            Role::Root | Role::Hidden => None,
            Role::Anchor { origin, .. } | Role::Job { origin } => Some(origin),
            _ => Some(node),
        });
        found.unwrap_or(&TOP)
    }

    /// The place of the parent.
    pub fn above(&self) -> &'static Node {
        self.parent.map_or(&TOP, Node::place)
    }

    /// The deepest place that both are at or under, unless that is the top and one of them is not.
    pub fn common_place(&'static self, other: &'static Node) -> Option<&'static Node> {
        let shared =
            self.lineage().find(|place| other.lineage().any(|theirs| theirs.path == place.path));
        shared.or((self.path == other.path).then_some(&TOP))
    }

    /// The places from this one up, without `TOP`. They may be in several threads' trees.
    pub fn lineage(&'static self) -> impl Iterator<Item = &'static Node> {
        successors(Some(self.place()), |node| Some(node.above()))
            .take_while(|node| !ptr::eq(*node, &TOP))
    }
}

impl Deref for OwnNode {
    type Target = Node;

    #[inline(always)]
    fn deref(&self) -> &Node {
        &self.node
    }
}

impl Child for OwnNode {
    fn hash(&self) -> u64 {
        hash(self.site, self.key)
    }
}

impl OwnNode {
    pub(super) fn new(node: Node, parent: Option<&'static Self>, children: Children<Self>) -> Self {
        // A thread passes through an anchor that it went to for one region.
        let back =
            parent.and_then(|parent| if parent.is_guess() { parent.back } else { Some(parent) });
        OwnNode {
            children,
            timed_until: Cell::new(0),
            node,
            back,
            serial: Cell::new(0),
            uncounted_at: Cell::new(u64::MAX),
            own_parent: parent,
            values: Cell::new(0),
        }
    }

    /// The half that any thread may read.
    ///
    /// # Safety
    /// The pointer comes from a `&'static OwnNode`.
    #[inline(always)]
    pub unsafe fn shared_half(own: *const OwnNode) -> &'static Node {
        // SAFETY: the caller's promise. No reference to the other half is made.
        unsafe { &(*own).node }
    }

    #[inline(always)]
    pub fn is_for(&self, site: &Site, key: u64, labels: &[Value]) -> bool {
        ptr::eq(self.site, site)
            && self.key == key
            && (is_exact(labels) || are_equal(labels, self.labels))
    }

    /// The child for a call, unless that is new or has collided. Then it is none, or another.
    #[inline(always)]
    pub fn first_try(&self, site: &Site, key: u64) -> Option<&'static OwnNode> {
        self.children.first_try(hash(site, key))
    }

    #[inline(always)]
    pub fn find(&self, site: &Site, key: u64, labels: &[Value]) -> Option<&'static OwnNode> {
        self.children.find(hash(site, key), |child| child.is_for(site, key, labels))
    }

    /// Makes its parent find it at the first try.
    pub fn put_first(&self, arena: &Arena) {
        if let Some(parent) = self.own_parent
            && parent.first_try(self.site, self.key).is_some_and(|first| !ptr::eq(first, self))
        {
            arena.undisturbed(|| parent.children.put_first(self));
        }
    }

    /// [`Node::chain`], for the owner.
    pub fn own_chain(&'static self) -> impl Iterator<Item = &'static OwnNode> {
        successors(Some(self), |node| node.own_parent)
    }

    /// [`Node::frames`], for the owner.
    pub fn own_frames(&'static self) -> impl Iterator<Item = &'static OwnNode> {
        self.own_chain().filter(|node| node.is_frame())
    }

    #[inline]
    pub fn shortcut(&self) -> Shortcut {
        match ((self.counted_until.load(Relaxed) & i64::MAX) as u64, self.timed_until.get()) {
            (0, 0) => Shortcut::None,
            (0, until) => Shortcut::Timed { until },
            (until, _) => Shortcut::Counted { until },
        }
    }

    pub fn set_shortcut(&self, shortcut: Shortcut) {
        let (counted, timed) = match shortcut {
            Shortcut::None => (0, 0),
            Shortcut::Timed { until } => (0, until.max(1)),
            Shortcut::Counted { until } => (until.max(1), 0),
        };
        self.counted_until.store(counted as i64 & i64::MAX, Relaxed);
        self.timed_until.set(timed);
    }

    /// Undoes [`Node::shut_counting_shortcut`].
    #[inline]
    pub fn reopen_shortcut(&self) {
        let until = self.counted_until.load(Relaxed);
        if until < 0 {
            self.counted_until.store(until & i64::MAX, Relaxed);
            self.note_change();
        }
    }

    #[inline(always)]
    pub fn may_only_count(&self, call: u64) -> bool {
        (call as i64) < self.counted_until.load(Relaxed)
    }

    #[inline(always)]
    pub fn may_only_time(&self, call: u64) -> bool {
        call < self.timed_until.get()
    }

    /// For a shortcut, which has read the count already.
    #[inline(always)]
    pub fn set_calls(&self, calls: u64) {
        self.calls.set(calls);
    }

    /// A call begins. One that begins during a pause is not counted.
    #[inline]
    pub fn count(&self, is_counted: bool) {
        if is_counted {
            self.calls.add(1);
        }
        self.uncounted_at.set(if is_counted { u64::MAX } else { self.calls() });
    }

    /// The open call goes on in `other`, and is counted there.
    pub fn hand_call_to(&self, other: &OwnNode) {
        let is_counted = self.uncounted_at.replace(u64::MAX) != self.calls();
        self.calls.set(self.calls().saturating_sub(is_counted.into()));
        self.note_change();
        other.count(is_counted);
        other.serial.set(self.serial.get());
    }

    pub fn set_suspended(&self, is_suspended: bool) {
        self.is_suspended.store(is_suspended, Relaxed);
    }

    /// Notes when a call began that is not on the stopwatch.
    #[inline(always)]
    pub fn set_began(&self, now: Cycles) {
        self.began.set(now);
    }

    /// Runs the stopwatch for a call that has already taken `so_far`.
    #[inline(always)]
    pub fn start(&self, now: Cycles, so_far: Cycles) {
        self.began.set(now.saturating_sub(so_far));
        self.watch.start(now);
    }

    /// Stops it, and returns the length of the call. Only the part after `counts_from` can make it
    /// the longest.
    #[inline(always)]
    pub fn stop(&self, now: Cycles, counts_from: impl FnOnce() -> Cycles) -> Cycles {
        let began = self.began();
        // The clock may have stepped back.
        let length = now.saturating_sub(began);
        self.watch.stop(began + length);
        self.note_change();
        if length > self.longest() {
            self.note_length(length.min(now.saturating_sub(counts_from())));
        }
        length
    }

    #[inline]
    pub fn note_length(&self, length: Cycles) {
        self.longest.set(length.max(self.longest()));
    }
}
