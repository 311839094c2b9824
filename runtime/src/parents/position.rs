//! What kind of thread each one is and where it stands, for workers that look for a job's origin.

use super::forks::{fork, forks};
use crate::shared::{Counter, Link};
use crate::site::Fork;
use crate::tree::{Node, OwnNode, TOP, Tree};
use crate::values::Value;
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

#[derive(Clone, Copy, PartialEq)]
pub enum ThreadKind {
    /// No thread, or one that has not entered a region yet.
    Unknown,
    Main,
    Worker,
    Other,
}

#[repr(align(128))]
pub struct Positions {
    /// Changes when a thread outside the pool has moved since a worker looked at it.
    epoch: AtomicU64,
    first: Link<Position>,
}

impl Positions {
    pub const fn new() -> Self {
        Positions { epoch: AtomicU64::new(1), first: Link::new() }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &'static Position> + use<> {
        self.first.walk(|position| &position.next)
    }

    #[inline(always)]
    pub(super) fn epoch(&self) -> u64 {
        self.epoch.load(Relaxed)
    }

    /// Has each thread outside the pool change the epoch when it next moves, and returns the epoch.
    pub(super) fn observe_outsiders(&self) -> u64 {
        let epoch = self.epoch.load(SeqCst);
        let is_outside =
            |position: &&Position| matches!(position.kind(), ThreadKind::Main | ThreadKind::Other);
        self.all()
            .filter(is_outside)
            .for_each(|outsider| _ = outsider.is_observed.swap(true, SeqCst));
        epoch
    }

    fn next_epoch(&self) {
        self.epoch.fetch_add(1, SeqCst);
    }
}

pub struct Position {
    tree: OnceLock<Tree>,
    kind: AtomicU8,
    /// Set by a worker whose choice of a parent depends on where this thread is.
    is_observed: AtomicBool,
    /// Counts each time that a region which forks opens or closes.
    fork_changes: Counter,
    has_been_worker: AtomicBool,
    /// The thread's row, unless it is the main one.
    row: Link<Node>,
    next: Link<Position>,
}

impl Position {
    pub fn kind(&self) -> ThreadKind {
        use ThreadKind::*;
        [Unknown, Main, Worker, Other][usize::from(self.kind.load(Relaxed) & 3)]
    }

    pub fn has_been_worker(&self) -> bool {
        self.has_been_worker.load(Relaxed)
    }

    pub(super) fn current(&self) -> &'static Node {
        self.tree.get().map_or(&TOP, Tree::current)
    }

    pub(super) fn row(&self) -> Option<&'static Node> {
        self.row.get()
    }

    #[inline(always)]
    pub(super) fn fork_changes(&self) -> u64 {
        self.fork_changes.get()
    }

    pub fn thread_name(&self) -> &'static str {
        match (self.kind(), self.row().map(|row| row.labels)) {
            (ThreadKind::Main, _) => "main",
            (ThreadKind::Worker, _) => "rayon worker",
            (_, Some([Value::Text(name)])) => name,
            _ => "thread",
        }
    }
}

pub struct OwnPosition {
    pub shared: Position,
    pub(super) all: &'static Positions,
    not_sync: PhantomData<Cell<()>>,
}

impl OwnPosition {
    pub fn new(all: &'static Positions) -> Self {
        let shared = Position {
            tree: OnceLock::new(),
            kind: AtomicU8::new(ThreadKind::Unknown as u8),
            is_observed: AtomicBool::new(false),
            fork_changes: Counter::new(),
            has_been_worker: AtomicBool::new(false),
            row: Link::new(),
            next: Link::new(),
        };
        OwnPosition { shared, all, not_sync: PhantomData }
    }

    /// Lets the workers see this thread.
    pub fn publish(&'static self, tree: Tree) -> &'static Position {
        self.shared.tree.get_or_init(|| tree);
        self.all.first.append(&self.shared, |position| &position.next);
        &self.shared
    }

    /// A thread has taken the lane, or has left it.
    pub fn set_thread(&self, kind: ThreadKind, row: Option<&'static Node>) {
        row.inspect(|row| self.shared.row.set(row));
        self.shared.has_been_worker.fetch_or(kind == ThreadKind::Worker, Relaxed);
        self.shared.kind.store(kind as u8, Relaxed);
        self.all.next_epoch();
    }

    /// Whether [`OwnPosition::announce`] has to hear of the thread's next move.
    #[inline(always)]
    pub fn is_observed(&self) -> bool {
        self.shared.is_observed.load(Relaxed)
    }

    /// The thread has gone into or out of `node`. Tells the workers that have looked, if it matters.
    #[inline]
    pub fn announce(&self, node: &'static OwnNode) {
        if forks(node) {
            self.shared.fork_changes.add(1);
        }
        let matters = || {
            self.shared.kind() == ThreadKind::Main
                || node.back.is_none_or(|back| !back.is_frame())
                || node.frames().any(|frame| fork(frame) != Fork::None)
        };
        if self.is_observed() && matters() {
            self.shared.is_observed.store(false, Relaxed);
            self.all.next_epoch();
        }
    }
}
