//! A node: one call path on one thread, with its sums. A path is open at most once on a thread,
//! so the node also holds the state of its open call.

use super::children::Children;
use super::hot::Hot;
use super::key::is_exact;
use super::nesting::Past;
use super::site::{Fork, Name, Scope, Site};
use crate::clock::Cycles;
use crate::profile::{Fold, Kind};
use crate::shared::{Counter, Link, Stopwatch};
use crate::values::Value;
use std::cell::Cell;
use std::iter::successors;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

#[derive(Clone, Copy)]
pub enum Role {
    /// A lane's root, and the top of all paths.
    Root,
    /// The row under which a thread's regions stand. It is never open.
    Thread,
    /// Stands for a path, perhaps another thread's, so that regions can run under it.
    Anchor(&'static Node, Entry),
    Region,
    /// Takes the calls that are past a limit.
    Folded(Fold),
    /// The rest of a region whose parent was stopped before it.
    Continued,
    /// Filtered out.
    Hidden,
}

/// How a thread came to be under an anchor.
#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    /// It stays there until it is moved.
    Explicit,
    /// A worker went there for one region, since the job must have come from there.
    Adopted,
    /// Likewise, but it could not be sure.
    Inferred,
}

/// `Cell`s belong to the thread that owns the lane. The hot path reads the first cache line only.
#[repr(C, align(64))]
pub struct Node {
    pub site: &'static Site,
    pub key: u64,
    pub children: Children,
    pub calls: Counter,
    /// Calls below this number are timed by the tick, with nothing else to do; 0 unless hot.
    pub hot_until: Cell<u64>,
    /// The call at which to look again at which clock suits the path; 0 while it is hot.
    pub review_at: Cell<u64>,

    pub labels: &'static [Value<'static>],
    pub watch: Stopwatch,
    /// When the open call would have begun, had it never been suspended.
    pub began: Counter,
    pub longest: Counter,
    /// What is current after a call.
    pub back: &'static Node,
    pub next: Link<Node>,
    pub hot: Link<Hot>,
    /// Tells the open call's guard from that of an earlier call which was cut short.
    pub serial: Cell<u64>,

    /// Items, bytes, flops and message bytes.
    pub work: [Counter; 4],
    pub allocations: Counter,
    pub allocated_bytes: Counter,
    pub device_ns: Counter,
    /// A bit for each of `work` that has been declared, even as zero, and one for device time.
    pub declared: AtomicU8,
    /// For a continued region: whether its guard has been seen since.
    pub confirmed: AtomicBool,
    pub fork: Fork,
    pub index: u32,

    pub unit: Link<&'static str>,
    /// Only a continued region has one.
    pub past: Cell<Option<Past>>,
    /// The node that this one's calls have moved to, when they were continued.
    pub heir: Link<Node>,
    /// What `calls` was when a call last began during a pause.
    pub uncounted_at: Cell<u64>,
    pub parent: Option<&'static Node>,
    pub role: Role,
    /// A hash of the path, equal on every thread.
    pub path: u64,
    /// The length of the path, with hidden nodes.
    pub nesting: u32,
    /// On the node that takes a site's excess labels: how many values have nodes of their own.
    pub values: Cell<u32>,
    /// How long the open call ran before it was last suspended, for the timeline.
    pub earlier_parts: Cell<Cycles>,
}

// SAFETY: other threads use only the atomics and the fields that never change.
unsafe impl Sync for Node {}

pub static STRUCTURE: Site = Site::built_in(Kind::Region, Name::Text(""), Scope::Block);

/// The empty path. It also fills places that have no node yet, and is never written.
pub static TOP: Node = Node::root();

impl Node {
    pub const fn root() -> Self {
        Node {
            site: &STRUCTURE,
            key: 0,
            children: Children::new(),
            calls: Counter::new(),
            hot_until: Cell::new(0),
            labels: &[],
            watch: Stopwatch::new(),
            began: Counter::new(),
            longest: Counter::new(),
            review_at: Cell::new(u64::MAX),
            back: &TOP,
            next: Link::new(),
            hot: Link::new(),
            serial: Cell::new(0),
            work: [const { Counter::new() }; 4],
            allocations: Counter::new(),
            allocated_bytes: Counter::new(),
            device_ns: Counter::new(),
            declared: AtomicU8::new(0),
            confirmed: AtomicBool::new(false),
            fork: Fork::None,
            index: 0,
            unit: Link::new(),
            past: Cell::new(None),
            heir: Link::new(),
            uncounted_at: Cell::new(u64::MAX),
            parent: None,
            role: Role::Root,
            path: 0,
            nesting: 0,
            values: Cell::new(0),
            earlier_parts: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn is_for(&self, site: &Site, key: u64, labels: &[Value]) -> bool {
        ptr::eq(self.site, site) && self.key == key && (is_exact(labels) || self.has_labels(labels))
    }

    /// Unlike `==` on slices, this is inlined, so that the site's own label types are known.
    #[inline(always)]
    fn has_labels(&self, labels: &[Value]) -> bool {
        let Some(own) = self.labels.get(..labels.len()) else { return false };
        for at in 0..labels.len() {
            let is_same = match (labels[at], &own[at]) {
                (Value::Integer(a), own) => matches!(*own, Value::Integer(b) if a == b),
                (Value::Bool(a), own) => matches!(*own, Value::Bool(b) if a == b),
                (Value::Text(a), own) => matches!(*own, Value::Text(b) if a == b),
                (other, own) => other == *own,
            };
            if !is_same {
                return false;
            }
        }
        true
    }

    /// Whether its next call will be timed by the tick.
    pub fn is_hot(&self) -> bool {
        self.hot_until.get() != 0
    }

    /// Whether calls are opened and closed in it.
    pub fn is_frame(&self) -> bool {
        !matches!(self.role, Role::Root | Role::Thread | Role::Anchor(..))
    }

    pub fn is_outermost_comm(&'static self) -> bool {
        let is_comm = |node: &Node| node.site.kind == Kind::Comm;
        is_comm(self) && !self.frames().skip(1).any(is_comm)
    }

    /// This node and its parents in the lane. From the current node, these are what is running.
    pub fn chain(&'static self) -> impl Iterator<Item = &'static Node> {
        successors(Some(self), |node| node.parent)
    }

    pub fn frames(&'static self) -> impl Iterator<Item = &'static Node> {
        self.chain().filter(|node| node.is_frame())
    }

    /// The node that gives this one's position in the profile.
    pub fn place(&'static self) -> &'static Node {
        let found = self.chain().find_map(|node| match node.role {
            Role::Root | Role::Hidden => None,
            Role::Anchor(origin, _) => Some(origin),
            _ => Some(node),
        });
        found.unwrap_or(&TOP)
    }

    /// The place of the parent.
    pub fn above(&self) -> &'static Node {
        self.parent.map_or(&TOP, Node::place)
    }

    /// The places from this one up, without `TOP`. They may be in several lanes.
    pub fn lineage(&'static self) -> impl Iterator<Item = &'static Node> {
        successors(Some(self.place()), |node| Some(node.above()))
            .take_while(|node| !ptr::eq(*node, &TOP))
    }

    #[inline(always)]
    pub fn declare(&self, bits: u8) {
        self.declared.store(self.declared.load(Relaxed) | bits, Relaxed);
    }

    #[inline(always)]
    pub fn start_watch(&self, now: Cycles) {
        self.began.set(now);
        self.watch.start(now);
    }

    /// Returns the length of the call.
    #[inline(always)]
    pub fn stop_watch(&self, now: Cycles) -> Cycles {
        let began = self.began.get();
        let length = now.saturating_sub(began);
        self.watch.stop(began + length);
        if length > self.longest.get() {
            self.longest
                .set(length.min(now.saturating_sub(RESET_AT.get())).max(self.longest.get()));
        }
        length
    }
}

/// When the figures were last reset. A call that was open then counts from there.
pub static RESET_AT: Counter = Counter::new();
pub static RESETS: Counter = Counter::new();
