//! What the attribute wraps around the body of an `async fn`.

use crate::process::PROCESS;
use crate::region::{Guard, TaskRegion};
use std::pin::Pin;
use std::task::{Context, Poll};

pub struct Task(TaskRegion);

impl Task {
    #[allow(clippy::new_without_default)]
    #[inline]
    pub fn new() -> Self {
        Task(TaskRegion::new())
    }

    /// Takes over the region that the future opens in its first poll.
    #[inline]
    pub fn begin(&self, guard: Guard) {
        self.0.begin(guard);
    }

    pub fn run<F: Future>(&self, future: F) -> Timed<'_, F> {
        Timed { task: self, future }
    }
}

pub struct Timed<'a, F> {
    task: &'a Task,
    future: F,
}

impl<F: Future> Future for Timed<'_, F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, context: &mut Context) -> Poll<F::Output> {
        let _polling = self.task.0.poll(&PROCESS.recorder);
        // SAFETY: `future` is never moved out of a `Timed`, which has no `Drop` or `Unpin` of its own.
        unsafe { self.map_unchecked_mut(|timed| &mut timed.future) }.poll(context)
    }
}
