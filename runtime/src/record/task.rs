//! A future's region, which is open only while the future is polled.

use super::call::{self, Progress};
use super::context::Entered;
use super::guard::Guard;
use super::lane::Busy;
use super::nesting;
use super::node::{Entry, Node};
use crate::shared::{Counter, Link};
use std::pin::Pin;
use std::ptr;
use std::task::{Context, Poll};

pub struct Task {
    /// The node of the latest poll, on whichever thread that was.
    node: Link<Node>,
    so_far: Counter,
}

impl Task {
    #[allow(clippy::new_without_default)]
    pub fn new() -> Self {
        Task { node: Link::new(), so_far: Counter::new() }
    }

    /// Takes over the region that the future opens in its first poll.
    pub fn begin(&self, guard: Guard) {
        guard.open_node().inspect(|node| self.node.set(node));
        std::mem::forget(guard);
    }

    pub fn run<F: Future>(&self, future: F) -> Timed<'_, F> {
        Timed { task: self, future }
    }

    /// Opens the region again, under the parent that it had at first.
    fn resume(&self) -> Option<Entered> {
        let earlier = self.node.get()?;
        // The first poll has started the profiler.
        let lane = Busy::recording(|| {})?;
        let (current, above) = (lane.current(), earlier.above());
        let moved = ptr::eq(current, lane.root) || current.path != above.path;
        let entered = Entered::new(moved.then(|| lane.switch(above, Entry::Explicit)));
        let node = lane.twin(lane.current(), earlier);
        self.node.set(node);
        call::resume(&lane, node, Progress::Timed(self.so_far.get()));
        Some(entered)
    }
}

/// Closes the region when the poll returns or panics.
struct Polling<'a> {
    task: &'a Task,
    _entered: Option<Entered>,
}

impl Drop for Polling<'_> {
    fn drop(&mut self) {
        if let Some(Progress::Timed(so_far)) =
            self.task.node.get().and_then(|node| nesting::end(node, None))
        {
            self.task.so_far.set(so_far);
        }
    }
}

pub struct Timed<'a, F> {
    task: &'a Task,
    future: F,
}

impl<F: Future> Future for Timed<'_, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<F::Output> {
        let _polling = Polling { task: self.task, _entered: self.task.resume() };
        // SAFETY: `future` is never moved out of a `Timed`, which has no `Drop` or `Unpin` of its own.
        unsafe { self.map_unchecked_mut(|timed| &mut timed.future) }.poll(context)
    }
}
