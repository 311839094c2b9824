//! A lane is all that one thread records, and the recorder is all the lanes. When a thread ends, a
//! later one goes on in its lane, so memory depends on how many threads run at once and not on how
//! many there have been.

use super::chores::Chores;
use crate::device::Devices;
use crate::measures::{Adder, Heap, Measures, OwnMeasures};
#[cfg(unix)]
use crate::os::stack::Stack as SignalStack;
use crate::os::{thread::ExitHook, thread_name::Names};
use crate::parents::{
    Guess, Guesses, Moves, Outstanding, OwnMoves, OwnPosition, Position, Positions, Switches,
};
use crate::samples::{Place, Sampler};
use crate::settings::{Settings, Timing};
use crate::shared::{Counter, Handover, Link};
use crate::site::{Numbering, Site, Status};
use crate::timing::{Clock, OwnTimer, Progress, Timer};
use crate::tree::{
    Arena, KnownPaths, Node, OwnNode, OwnSideTable, OwnTree, Room, Shield, SideTable, Stack, Tree,
};
use std::cell::OnceCell;
use std::sync::OnceLock;

pub struct Recorder {
    pub room: Room,
    pub clock: Clock,
    pub heap: Heap,
    pub devices: Devices,
    pub sampler: Sampler,
    /// They are set before the first region opens.
    pub settings: OnceLock<Settings>,
    pub thread_names: Names,
    pub thread_exit: ExitHook,
    pub(super) numbering: Numbering,
    positions: Positions,
    lanes: Link<Lane>,
}

/// What any thread may read of a lane, at any time.
pub struct Lane {
    pub tree: Tree,
    pub timer: Timer,
    pub measures: Measures,
    pub moves: Moves,
    pub outstanding: SideTable<Outstanding>,
    pub chores: &'static Chores,
    pub position: &'static Position,
    /// Where the thread last panicked: its regions will have closed by the time of the report.
    pub panicked_in: Link<Node>,
    pub panicked_at: Counter,
    /// Holds the other half while no thread has it.
    idle: Handover<OwnLane>,
    next: Link<Lane>,
}

/// It is not `Sync`, so only the thread that has taken it can use it.
#[repr(C, align(128))]
pub struct OwnLane {
    pub tree: OwnTree,
    pub timer: OwnTimer,
    pub position: OwnPosition,
    pub measures: OwnMeasures,
    pub(super) chores: Chores,
    pub(super) guesses: Guesses,
    pub(super) switches: Switches,
    /// Calls that are about to move, each with where it began and how far it has got.
    pub(super) survivors: Stack<(&'static OwnNode, &'static Node, Progress)>,
    pub(super) moves: OwnMoves,
    pub(super) outstanding: OwnSideTable<Outstanding>,
    pub(super) recorder: &'static Recorder,
    #[cfg(unix)]
    pub(super) signal_stack: OnceCell<Option<SignalStack>>,
    shared: OnceCell<&'static Lane>,
}

impl Recorder {
    pub const fn new(known_paths: &'static KnownPaths) -> Self {
        Recorder {
            room: Room::new(known_paths),
            clock: Clock::new(),
            heap: Heap::new(),
            devices: Devices::new(),
            sampler: Sampler::new(),
            settings: OnceLock::new(),
            thread_names: Names::new(),
            thread_exit: ExitHook::new(),
            numbering: Numbering::new(),
            positions: Positions::new(),
            lanes: Link::new(),
        }
    }

    pub fn lanes(&self) -> impl Iterator<Item = &'static Lane> + use<> {
        self.lanes.walk(|lane| &lane.next).filter(|lane| !lane.position.is_gone())
    }

    pub fn calls(&self) -> u64 {
        let nodes = self.lanes().flat_map(|lane| lane.tree.nodes());
        nodes.filter(|node| node.is_frame()).map(|node| node.calls()).sum()
    }

    /// In a forked child. The other lanes may be half changed, and devices are the parent's.
    #[cfg(unix)]
    pub fn forget_other_threads(&self, own: Option<&OwnLane>) {
        self.positions.forget_all_but(own.map(|lane| &lane.position.shared));
        self.devices.stop();
    }

    /// For a sample. It uses no thread-local, and changes nothing.
    pub fn place_of_this_thread(&self) -> Place {
        let thread = crate::os::thread::id();
        let lane = self.lanes().find(|lane| lane.position.thread() == thread);
        match lane.map(|lane| lane.tree.current()).filter(|current| current.parent.is_some()) {
            Some(node) => Place { node, is_guess: false },
            None => Place { node: Guess::for_a_sample(&self.positions), is_guess: true },
        }
    }

    pub fn timing(&self) -> Timing {
        self.settings.get().map_or(Timing::Auto, |settings| settings.timing)
    }

    pub fn wants_timeline(&self) -> bool {
        self.settings.get().is_some_and(|settings| settings.wants_timeline)
    }

    pub fn status(&self, site: &Site) -> Status {
        site.status(self.settings.get())
    }

    /// The lane of a thread that has ended, or else a new one.
    pub(super) fn take_lane(&'static self, shield: Shield) -> &'static OwnLane {
        self.lanes().find_map(|lane| lane.idle.take()).unwrap_or_else(|| self.make_lane(shield))
    }

    #[inline(never)]
    fn make_lane(&'static self, shield: Shield) -> &'static OwnLane {
        let arena = Arena::new(&self.room, shield);
        let own = arena.keep_made(|| OwnLane {
            tree: OwnTree::new(arena, &self.numbering),
            timer: OwnTimer::new(arena, &self.clock),
            position: OwnPosition::new(&self.positions),
            measures: OwnMeasures::new(arena, &self.clock, &self.heap, &self.devices),
            chores: Chores::new(),
            guesses: Guesses::default(),
            switches: Switches::new(arena),
            survivors: Stack::new(arena),
            moves: OwnMoves::new(arena),
            outstanding: OwnSideTable::new(arena),
            recorder: self,
            #[cfg(unix)]
            signal_stack: OnceCell::new(),
            shared: OnceCell::new(),
        });
        let shared = arena.keep_made(|| Lane {
            tree: own.tree.shared(),
            timer: own.timer.shared(),
            measures: own.measures.shared(),
            moves: own.moves.shared(),
            chores: &own.chores,
            outstanding: own.outstanding.shared(),
            position: own.position.publish(own.tree.shared()),
            panicked_in: Link::new(),
            panicked_at: Counter::new(),
            idle: Handover::new(),
            next: Link::new(),
        });
        self.lanes.append(own.shared.get_or_init(|| shared), |lane| &lane.next);
        own
    }
}

impl OwnLane {
    /// # Safety
    /// This thread makes no more use of the lane, nor of its nodes' own halves.
    pub(super) unsafe fn give_back(&'static self) {
        // SAFETY: the caller's promise.
        self.shared.get().inspect(|lane| unsafe { lane.idle.put(self) });
    }

    pub fn note_panic(&self) {
        if let Some(lane) = self.shared.get() {
            lane.panicked_in.clear();
            lane.panicked_at.set(self.timer.clock.now());
            self.tree.current().frames().next().inspect(|frame| lane.panicked_in.set(frame));
        }
    }

    /// Whether a call on the counter has more to do than to read it.
    #[inline(always)]
    pub(super) fn must_report_calls(&self) -> bool {
        self.position.is_observed() | self.measures.device_time.devices.is_active()
    }

    /// Where to add to a node's measures; `None` during a pause.
    #[inline(always)]
    pub fn sums_of(&self, node: &Node) -> Option<Adder<'_>> {
        (!self.timer.clock.is_paused()).then(|| self.measures.sums.of(node))
    }

    /// Makes what this thread has queued on a device count for where it is now.
    pub fn device_boundary(&self) {
        self.measures.device_time.boundary(&self.measures.sums, self.tree.current());
    }
}
