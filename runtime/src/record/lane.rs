//! A lane: the tree of one thread. When the thread ends, a later one goes on in the same lane, so
//! memory depends on how many threads run at once and not on how many there have been.

use super::arena::Arena;
use super::context::Switch;
use super::devices::Devices;
use super::memory::Heap;
use super::messages::Sent;
use super::node::{Entry, Node, TOP};
use super::timeline::Log;
use super::workers::{self, Adoptions};
use super::{nesting, thread_exit};
use crate::clock::{self, Cycles};
use crate::shared::{Counter, Link, Ownership};
use std::cell::{Cell, RefCell};
use std::ops::Deref;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// No thread, or one that has not entered a region yet.
    Unknown,
    Main,
    Worker,
    Other,
}

/// `Cell`s belong to the owning thread.
#[repr(C, align(128))]
pub struct Lane {
    current: Link<Node>,
    /// The tick mark and the coarse time, as last seen.
    pub mark: Cell<u64>,
    pub coarse_ns: Counter,
    /// Set by a worker whose choice of a parent depends on where this thread is.
    pub observed: AtomicBool,
    pub log: Link<Log>,
    serial: Cell<u64>,
    /// The details of the call that is about to end, for the log.
    pub message: Cell<[u64; 2]>,
    pub messages_sent: Cell<u64>,
    pub sent: Link<Sent>,
    pub heap: Heap,
    pub devices: Devices,
    pub adoptions: Adoptions,

    pub root: &'static Node,
    pub newest: Cell<&'static Node>,
    pub node_count: Cell<u32>,
    pub arena: Arena,
    pub switches: RefCell<Vec<Switch>>,
    /// The row of the owning thread, unless it is the main one.
    pub thread: Link<Node>,
    pub panicked_in: Link<Node>,
    /// Counts each time that a region which forks opens or closes.
    pub fork_changes: Counter,
    pub has_been_worker: AtomicBool,
    owner: AtomicU8,
    ownership: Ownership,
    next: Link<Lane>,
}

// SAFETY: other threads use only the atomics and the fields that never change. The two statics
// below are never written: their current node has no children, so every call takes the slow path.
unsafe impl Sync for Lane {}

static LANES: Link<Lane> = Link::new();
/// The lane of a thread that has none yet, and of one that is inside the profiler.
static STAND_INS: [Lane; 2] = [const { Lane::new(&TOP, Arena::new()) }; 2];
const NONE_YET: usize = 0;
const BUSY: usize = 1;

thread_local! {
    // It has no destructor, so it can be read at any time in a thread's life.
    static OWN: Cell<&'static Lane> = const { Cell::new(&STAND_INS[NONE_YET]) };
    static HAS_ENDED: Cell<bool> = const { Cell::new(false) };
}

impl Lane {
    const fn new(root: &'static Node, arena: Arena) -> Self {
        Lane {
            current: Link::to(root),
            mark: Cell::new(u64::MAX),
            coarse_ns: Counter::new(),
            observed: AtomicBool::new(false),
            serial: Cell::new(0),
            log: Link::new(),
            message: Cell::new([0; 2]),
            messages_sent: Cell::new(0),
            sent: Link::new(),
            heap: Heap::new(),
            devices: Devices::new(),
            adoptions: Adoptions::new(),
            root,
            newest: Cell::new(root),
            node_count: Cell::new(1),
            arena,
            switches: RefCell::new(Vec::new()),
            thread: Link::new(),
            panicked_in: Link::new(),
            fork_changes: Counter::new(),
            has_been_worker: AtomicBool::new(false),
            owner: AtomicU8::new(Owner::Unknown as u8),
            ownership: Ownership::new(),
            next: Link::new(),
        }
    }

    /// This thread's lane, or a stand-in.
    #[inline(always)]
    pub fn own() -> &'static Lane {
        OWN.get()
    }

    pub fn all() -> impl Iterator<Item = &'static Lane> {
        LANES.walk(|lane| &lane.next)
    }

    /// In the order of their indices.
    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> + use<> {
        std::iter::once(self.root).chain(self.root.next.walk(|node| &node.next))
    }

    #[inline(always)]
    pub fn is_stand_in(&self) -> bool {
        ptr::eq(self.root, &TOP)
    }

    /// The innermost open node, for the owning thread.
    #[inline(always)]
    pub fn current(&self) -> &'static Node {
        // SAFETY: it starts set and is never cleared, and only the owner, who calls this, sets it.
        unsafe { self.current.get_own() }
    }

    /// The innermost open node, for any thread.
    pub fn peek(&self) -> &'static Node {
        self.current.get().unwrap_or(&TOP)
    }

    #[inline(always)]
    pub fn set_current(&self, node: &'static Node) {
        self.current.set(node);
    }

    /// Ends the precise call of `node`, and returns its length.
    #[inline(always)]
    pub fn stop(&self, node: &'static Node) -> Cycles {
        let length = node.stop_watch(clock::now());
        self.log.get().inspect(|log| log.add(self, node, length));
        length
    }

    #[inline(always)]
    pub fn next_serial(&self) -> u64 {
        self.serial.set(self.serial.get() + 1);
        self.serial.get()
    }

    pub fn owner(&self) -> Owner {
        [Owner::Unknown, Owner::Main, Owner::Worker, Owner::Other]
            [usize::from(self.owner.load(Relaxed) & 3)]
    }

    fn claim() -> &'static Lane {
        let lane = Lane::all().find(|lane| lane.ownership.try_take()).unwrap_or_else(|| {
            let arena = Arena::new();
            let lane = arena.keep(Lane::new(arena.keep(Node::root()), Arena::new()));
            lane.arena.take_over(&arena);
            lane.ownership.try_take();
            LANES.append(lane, |lane| &lane.next);
            lane
        });
        thread_exit::call_at_exit(release);
        lane
    }

    /// Works out what kind of thread this is, when it first enters a region.
    pub fn attach(&self) {
        if super::site::wants_timeline() && self.log.get().is_none() {
            self.log.set(self.arena.keep(Log::new()));
        }
        if self.owner() != Owner::Unknown {
            return;
        }
        // Asking for the thread's name panics once the standard library has cleaned it up.
        let thread = (!HAS_ENDED.get()).then(std::thread::current);
        let name = thread.as_ref().and_then(|thread| thread.name());
        let (owner, name) = match rayon_core::current_thread_index() {
            Some(_) => (Owner::Worker, "rayon workers"),
            None if thread_exit::is_main(name) => (Owner::Main, ""),
            None => (Owner::Other, name.unwrap_or("unnamed thread")),
        };
        let mut place = &TOP;
        if owner != Owner::Main {
            place = self.thread_row(name);
            place.calls.add(1);
            self.thread.set(place);
        }
        if owner != Owner::Worker {
            self.set_current(self.anchor(self.root, place, Entry::Explicit));
        }
        self.has_been_worker.fetch_or(owner == Owner::Worker, Relaxed);
        self.owner.store(owner as u8, Relaxed);
        workers::reconsider();
    }
}

/// Runs when a thread ends, after its thread-local destructors.
fn release() {
    HAS_ENDED.set(true);
    let Some(lane) = Busy::with_lane() else { return };
    nesting::close_everything(&lane);
    lane.heap.flush();
    lane.set_current(lane.root);

    lane.owner.store(Owner::Unknown as u8, Relaxed);
    workers::reconsider();
    let ownership = &lane.0.ownership;
    drop(lane);
    OWN.set(&STAND_INS[NONE_YET]);
    ownership.give_up();
}

/// This thread is inside the profiler. Annotated code that runs meanwhile, in the allocator or in
/// a signal handler, is not recorded.
pub struct Busy(&'static Lane);

impl Busy {
    /// `None` if the thread is busy already.
    pub fn new() -> Option<Busy> {
        let busy = &STAND_INS[BUSY];
        Some(OWN.replace(busy)).filter(|&own| !ptr::eq(own, busy)).map(Busy)
    }

    /// Also gets the thread a lane.
    pub fn with_lane() -> Option<Busy> {
        let mut busy = Busy::new()?;
        if busy.is_stand_in() {
            busy.0 = Lane::claim();
        }
        Some(busy)
    }

    /// Also starts the profiler and finds the thread's place. `None` if nothing is recorded.
    pub fn recording(start: super::Start) -> Option<Busy> {
        let busy = Busy::with_lane()?;
        start();
        super::site::is_recording().then(|| busy.attach())?;
        Some(busy)
    }
}

impl Deref for Busy {
    type Target = Lane;

    fn deref(&self) -> &Lane {
        self.0
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        OWN.set(self.0);
    }
}

/// Runs the profiler's own work, so that nothing it calls or allocates is recorded.
pub fn unrecorded<T>(work: impl FnOnce() -> T) -> T {
    let _busy = Busy::new();
    work()
}

/// Remembers where this thread is, since its regions will have closed by the time of the report.
pub fn note_panic() {
    let lane = Lane::own();
    if let Some(frame) = lane.current().frames().next() {
        lane.panicked_in.set(frame);
    }
}

pub fn is_busy() -> bool {
    ptr::eq(Lane::own(), &STAND_INS[BUSY])
}

#[cfg(feature = "mpi")]
pub fn calls_so_far() -> u64 {
    Lane::all()
        .flat_map(Lane::nodes)
        .filter(|node| node.is_frame())
        .map(|node| node.calls.get())
        .sum()
}
