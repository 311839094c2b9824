//! What kind of thread each one is and where it stands, for workers that look for a job's origin.

use crate::shared::Link;
use crate::tree::{Node, TOP, Tree};
use crate::values::Value;
use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};

#[derive(Clone, Copy, PartialEq)]
pub enum ThreadKind {
    /// No thread, or one that has not entered a region yet.
    Unknown,
    Main,
    /// One of rayon's.
    Worker,
    /// One that first came while an `extern` function was running, and so is taken for its library's.
    Foreign,
    Other,
}

impl ThreadKind {
    /// Such a thread stands at the root between its jobs.
    pub fn is_in_a_pool(self) -> bool {
        matches!(self, ThreadKind::Worker | ThreadKind::Foreign)
    }
}

#[repr(align(128))]
pub struct Positions {
    /// Changes when a thread has moved since a worker looked at it.
    epoch: AtomicU64,
    first: Link<Position>,
}

impl Positions {
    pub const fn new() -> Self {
        Positions { epoch: AtomicU64::new(1), first: Link::new() }
    }

    pub(super) fn all(&self) -> impl Iterator<Item = &'static Position> + use<> {
        self.first.walk(|position| &position.next).filter(|position| !position.is_gone())
    }

    #[cfg(unix)]
    pub fn forget_all_but(&self, kept: Option<&Position>) {
        let others = self.all().filter(|&other| kept.is_none_or(|kept| !std::ptr::eq(other, kept)));
        others.for_each(|other| other.is_gone.store(true, Relaxed));
        self.next_epoch();
    }

    #[inline(always)]
    pub(super) fn epoch(&self) -> u64 {
        self.epoch.load(Relaxed)
    }

    /// Has each of these threads change the epoch when it next moves, and returns the epoch.
    pub(super) fn observe(&self, threads: impl Iterator<Item = &'static Position>) -> u64 {
        let epoch = self.epoch.load(SeqCst);
        threads.for_each(|thread| _ = thread.is_observed.swap(true, SeqCst));
        epoch
    }

    pub fn any_is_in_extern(&self) -> bool {
        self.all()
            .any(|position| position.current().frames().any(|frame| frame.site.source.is_extern))
    }

    fn next_epoch(&self) {
        self.epoch.fetch_add(1, SeqCst);
    }
}

pub struct Position {
    tree: OnceLock<Tree>,
    kind: AtomicU8,
    /// The id of the thread that has the lane, or 0.
    thread: AtomicUsize,
    /// The thread is one of the process that forked this one.
    is_gone: AtomicBool,
    /// Set by a worker whose choice of a parent depends on where this thread is.
    is_observed: AtomicBool,
    has_been_in_a_pool: AtomicBool,
    /// The thread's row, unless it is the main one.
    row: Link<Node>,
    next: Link<Position>,
}

impl Position {
    pub fn kind(&self) -> ThreadKind {
        use ThreadKind::*;
        [Unknown, Main, Worker, Foreign, Other][usize::from(self.kind.load(Relaxed))]
    }

    pub fn thread(&self) -> usize {
        self.thread.load(Relaxed)
    }

    pub fn is_gone(&self) -> bool {
        self.is_gone.load(Relaxed)
    }

    pub fn has_been_in_a_pool(&self) -> bool {
        self.has_been_in_a_pool.load(Relaxed)
    }

    pub(super) fn current(&self) -> &'static Node {
        self.tree.get().map_or(&TOP, Tree::current)
    }

    pub(super) fn row(&self) -> Option<&'static Node> {
        self.row.get()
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
    pub all: &'static Positions,
    not_sync: PhantomData<Cell<()>>,
}

impl OwnPosition {
    pub fn new(all: &'static Positions) -> Self {
        let shared = Position {
            tree: OnceLock::new(),
            kind: AtomicU8::new(ThreadKind::Unknown as u8),
            thread: AtomicUsize::new(0),
            is_gone: AtomicBool::new(false),
            is_observed: AtomicBool::new(false),
            has_been_in_a_pool: AtomicBool::new(false),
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
        self.shared.has_been_in_a_pool.fetch_or(kind.is_in_a_pool(), Relaxed);
        self.shared
            .thread
            .store(if kind == ThreadKind::Unknown { 0 } else { crate::os::thread::id() }, Relaxed);
        self.shared.kind.store(kind as u8, Relaxed);
        self.all.next_epoch();
    }

    /// Whether [`OwnPosition::announce`] has to hear of the thread's next move.
    #[inline(always)]
    pub fn is_observed(&self) -> bool {
        self.shared.is_observed.load(Relaxed)
    }

    /// The thread has moved. Tells the workers that have looked at it.
    #[inline]
    pub fn announce(&self) {
        if self.is_observed() {
            self.shared.is_observed.store(false, Relaxed);
            self.all.next_epoch();
        }
    }
}
