//! A fork hands jobs to other threads. Either it waits for them, or they go on by themselves.

use crate::parents::{Outstanding, WAIT};
use crate::process::{self, PROCESS};
use crate::region::{self, Guard, Switched};
use crate::tree::Node;
use crate::values::Value;
use std::panic::{RefUnwindSafe, UnwindSafe};

/// In place of a line, this has a carrier join the fork that runs it.
const SAME_FORK: u32 = 0;

/// The fork that a job comes from. It has no node if nothing is recorded.
#[derive(Clone, Copy)]
pub struct Origin {
    node: Option<&'static Node>,
    /// A copy, since the forker writes to the cache line that has the node's own.
    path: u64,
    /// With no wait to time, the jobs keep the fork's elapsed time themselves.
    outstanding: Option<&'static Outstanding>,
}

impl UnwindSafe for Origin {}
impl RefUnwindSafe for Origin {}

/// A job is timed until this is dropped.
pub struct Job {
    _guard: Guard,
    _rest: Option<Rest>,
}

/// What only some jobs have to undo.
struct Rest {
    _switched: Option<Switched>,
    spawn: Option<(&'static Node, &'static Outstanding)>,
}

impl Drop for Rest {
    fn drop(&mut self) {
        if let Some((node, outstanding)) = self.spawn {
            outstanding.end_job(&PROCESS.recorder.clock);
            node.note_change();
        }
    }
}

impl Origin {
    #[inline]
    fn new(node: Option<&'static Node>, outstanding: Option<&'static Outstanding>) -> Self {
        Origin { node, path: node.map_or(0, |node| node.path), outstanding }
    }

    /// The thread waits until the guard is dropped.
    #[inline(never)]
    pub fn waiting(line: u32) -> (Origin, Guard) {
        let current = || region::own_lane().map(|lane| &**lane.tree.current());
        if line == SAME_FORK
            && let Some(wait) = current().filter(|node| node.is_fork())
        {
            return (Origin::new(Some(wait), None), Guard::NOTHING);
        }
        let wait = process::enter(&WAIT, [Value::Integer(line.into())]);
        let node = wait.open_node().filter(|node| node.is_fork()).or_else(Origin::place);
        (Origin::new(node, None), wait)
    }

    pub fn spawning(line: u32) -> Origin {
        match process::recording(|lane| region::spawn(lane, line)).flatten() {
            Some((node, outstanding)) => Origin::new(Some(node), Some(outstanding)),
            None => Origin::new(Origin::place(), None),
        }
    }

    /// Past a limit on the tree, a fork has no node, and its jobs go where the thread is.
    #[cold]
    fn place() -> Option<&'static Node> {
        process::recording(|lane| region::holder(lane).place())
    }

    /// Runs `fork`, which waits for the jobs that it makes.
    #[inline]
    pub fn wait_for<T>(line: u32, fork: impl FnOnce(Origin) -> T) -> T {
        let (origin, _wait) = Origin::waiting(line);
        fork(origin)
    }

    /// The common case is inlined, so that the guard stays in registers.
    #[inline(always)]
    pub fn job(self) -> Job {
        match self
            .node
            .filter(|_| self.outstanding.is_none())
            .and_then(|_| region::open_known_job(self.path))
        {
            Some(guard) => Job { _guard: guard, _rest: None },
            None => self.begin(false),
        }
    }

    /// A job whose guard the program holds, and may drop out of order.
    pub fn enter(self) -> Job {
        self.begin(true)
    }

    #[inline(never)]
    fn begin(self, is_by_hand: bool) -> Job {
        let spawn = self.node.zip(self.outstanding);
        if let Some((node, outstanding)) = spawn {
            outstanding.begin_job(&PROCESS.recorder.clock);
            node.note_change();
        }
        let known =
            self.node.filter(|_| !is_by_hand).and_then(|_| region::open_known_job(self.path));
        let open =
            || process::recording(|lane| Some(region::open_job(lane, self.node?, is_by_hand)))?;
        let (_guard, _switched) =
            known.map(|guard| (guard, None)).or_else(open).unwrap_or((Guard::NOTHING, None));
        Job { _guard, _rest: Some(Rest { _switched, spawn }) }
    }

    #[inline]
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        let _job = self.job();
        work()
    }

    #[inline]
    pub fn carry<F: FnOnce() -> T, T>(self, work: F) -> impl FnOnce() -> T + use<F, T> {
        move || self.run(work)
    }
}
