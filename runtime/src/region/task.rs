//! A future's region, which is open only while the future is polled.

use super::call;
use super::chores::Chore;
use super::context::{Switched, enter_below};
use super::ending;
use super::guard::Guard;
use super::lane::Recorder;
use super::this_thread::Busy;
use super::thread_life::attach;
use crate::parents::CallId;
use crate::shared::{Counter, Link};
use crate::timing::Progress;
use crate::tree::{Found, Node};

pub struct TaskRegion {
    /// The node of the latest poll, on whichever thread that was.
    node: Link<Node>,
    so_far: Counter,
}

impl TaskRegion {
    pub const fn new() -> Self {
        TaskRegion { node: Link::new(), so_far: Counter::new() }
    }

    /// Takes over the region that the future opens in its first poll.
    #[inline]
    pub fn begin(&self, guard: Guard) {
        guard.open_node().inspect(|node| self.node.set(node));
        std::mem::forget(guard);
    }

    /// A poll begins. After the first, this opens the region again, under the parent that it had.
    #[inline]
    pub fn poll(&self, recorder: &'static Recorder) -> Polling<'_> {
        let switched = self.node.get().and_then(|earlier| self.resume(recorder, earlier));
        Polling { task: self, _switched: switched }
    }

    fn resume(&self, recorder: &'static Recorder, earlier: &Node) -> Option<Switched> {
        let mut busy = Busy::new()?;
        let (lane, above) = (attach(&mut busy, recorder), earlier.above());
        lane.chores.add(Chore::Poll);
        let is_elsewhere = lane.tree.is_at_root() || lane.tree.current().path != above.path;
        let switched = is_elsewhere.then(|| enter_below(lane, above));
        if let Found::ToOpen(node) = lane.tree.twin(lane.tree.current(), earlier) {
            self.node.set(node);
            call::resume(lane, node, Progress::Timed(self.so_far.get()));
        }
        switched
    }
}

/// Closes the region when the poll returns or panics.
pub struct Polling<'a> {
    task: &'a TaskRegion,
    _switched: Option<Switched>,
}

impl Drop for Polling<'_> {
    fn drop(&mut self) {
        if let Some((busy, began_in)) = Busy::new().zip(self.task.node.get())
            && let Some(lane) = busy.lane()
            && let Some(Progress::Timed(so_far)) =
                ending::end(lane, CallId { began_in, serial: None })
        {
            self.task.so_far.set(so_far);
        }
    }
}
