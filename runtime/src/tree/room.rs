//! How much the trees of one process may grow together.
//!
//! A node is cheap and a row of the report is dear, so there are two limits. A path that has a node
//! on one thread may get one on each other thread, even when no new path may.

use crate::os::pages::{self, Reserve};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

const MAX_PATHS: u32 = 150_000;
/// The paths of all threads, each thread's counted apart.
const MAX_NODES: u32 = 400_000;
/// How many more nodes there may be, which take the calls that are past those limits.
const SPARE_NODES: u32 = 10_000;
/// What one path takes in one bucket of steps, in a report.
const STEP_FIGURE_BYTES: usize = 200;

/// The first paths go in a table of a few pages, so that a small program touches no more.
const FIRST_SLOTS: usize = 1 << 12;
const LATER_SLOTS: usize = 1 << 19;
const _: () = assert!(LATER_SLOTS > 2 * MAX_PATHS as usize);

pub struct Room {
    nodes: AtomicU32,
    paths: AtomicU32,
    spare_nodes: AtomicU32,
    /// How many figures the series of steps may keep.
    step_figures: AtomicU32,
    is_short_of_memory: AtomicBool,
    pub reserve: Reserve,
    known: &'static KnownPaths,
}

/// Two hash sets of paths. It is apart from [`Room`] so that, being all zeros, it takes no space in
/// the program's file.
pub struct KnownPaths([AtomicU32; FIRST_SLOTS], [AtomicU32; LATER_SLOTS]);

impl KnownPaths {
    pub const fn new() -> Self {
        KnownPaths([const { AtomicU32::new(0) }; _], [const { AtomicU32::new(0) }; _])
    }
}

/// The slot that holds this path's fingerprint, or else the free one where it belongs. Two paths
/// that share a fingerprint only count as one against the limit.
fn slot_for(slots: &[AtomicU32], fingerprint: u32) -> &AtomicU32 {
    let mut onwards = slots[fingerprint as usize % slots.len()..].iter().chain(slots);
    onwards.find(|slot| [0, fingerprint].contains(&slot.load(Relaxed))).unwrap_or(&slots[0])
}

impl Room {
    pub const fn new(known: &'static KnownPaths) -> Self {
        Room {
            nodes: AtomicU32::new(0),
            paths: AtomicU32::new(0),
            spare_nodes: AtomicU32::new(0),
            step_figures: AtomicU32::new(0),
            is_short_of_memory: AtomicBool::new(false),
            reserve: Reserve::new(),
            known,
        }
    }

    pub(super) fn count_node(&self) {
        self.nodes.fetch_add(1, Relaxed);
    }

    /// About what it takes to make a report of the trees as they are.
    pub fn bytes_for_a_report(&self) -> usize {
        let paths = self.paths.load(Relaxed) + self.spare_nodes.load(Relaxed);
        let steps = STEP_FIGURE_BYTES * self.step_figures.load(Relaxed) as usize;
        (1 << 20) + 1_000 * paths as usize + 100 * self.nodes.load(Relaxed) as usize + steps
    }

    /// Whether the series of steps may grow to this many figures.
    pub fn admit_steps(&self, figures: usize) -> bool {
        let needed = 2 * STEP_FIGURE_BYTES * figures + self.bytes_for_a_report();
        let has_room = pages::has_room(needed + Reserve::BYTES);
        has_room.then(|| self.step_figures.store(figures as u32, Relaxed));
        has_room
    }

    pub fn is_short_of_memory(&self) -> bool {
        self.is_short_of_memory.load(Relaxed)
    }

    pub(super) fn has_nodes_left(&self) -> bool {
        self.nodes.load(Relaxed) < MAX_NODES && !self.is_short_of_memory()
    }

    /// Whether the path with this hash may have another node.
    pub(super) fn admit(&self, path: u64) -> bool {
        if !self.has_nodes_left() {
            return false;
        }
        let fingerprint = ((path.wrapping_mul(crate::site::SPREAD) >> 32) as u32).max(1);
        let (KnownPaths(first, later), paths) = (self.known, self.paths.load(Relaxed));
        let mut slot = slot_for(first, fingerprint);
        if slot.load(Relaxed) == 0 && paths as usize >= FIRST_SLOTS / 2 {
            slot = slot_for(later, fingerprint);
        }
        if slot.load(Relaxed) != 0 {
            return true;
        }
        if paths < MAX_PATHS && slot.swap(fingerprint, Relaxed) != fingerprint {
            self.paths.fetch_add(1, Relaxed);
        }
        paths < MAX_PATHS
    }

    /// Whether there may be another node past the limits.
    pub(super) fn take_spare(&self) -> bool {
        let is_left = self.spare_nodes.load(Relaxed) < SPARE_NODES && !self.is_short_of_memory();
        is_left && self.spare_nodes.fetch_add(1, Relaxed) < SPARE_NODES
    }

    /// Pages for an arena. The trees stop growing while there are some left for the program, and
    /// enough for the report.
    pub(super) fn map(&self, bytes: usize) -> Option<*mut u8> {
        if !pages::has_room(bytes + self.bytes_for_a_report().max(Reserve::BYTES)) {
            self.is_short_of_memory.store(true, Relaxed);
        }
        let from_the_reserve = || {
            self.is_short_of_memory.store(true, Relaxed);
            self.reserve.release();
            pages::map(bytes)
        };
        pages::map(bytes).or_else(from_the_reserve).map(|start| start.as_ptr())
    }
}
