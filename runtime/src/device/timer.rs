//! Device time without waiting. Each boundary of a region puts a marker in each queue, and the
//! time between two markers goes to whatever was open between them, once the device gets there.

use super::{Marker, Watched, poll};
use std::collections::VecDeque;
use std::sync::Arc;

/// With this many boundaries outstanding, further ones are passed over until the device catches up.
const MOST_PENDING: usize = 4096;

/// Whatever device time is charged to.
pub trait Account: Copy {
    fn charge(self, ns: f64);
    /// The account for time that belongs to one of the two, we cannot tell which.
    fn common(self, other: Self) -> Option<Self>;
}

struct Mark {
    watched: Arc<Watched>,
    marker: Marker,
    /// How long after the host the queue got here.
    lag_ns: f64,
}

impl Drop for Mark {
    fn drop(&mut self) {
        self.watched.queue.recycle(self.marker);
    }
}

struct Boundary<T> {
    /// Of the time that ends here.
    owner: Option<T>,
    host_ns: f64,
    marks: Vec<Mark>,
}

pub struct Timer<T> {
    reached: Option<Boundary<T>>,
    pending: VecDeque<Boundary<T>>,
    /// The owner of the time since the last marker, if boundaries have been passed over.
    skipped: Option<Option<T>>,
}

impl<T: Account> Timer<T> {
    pub const fn new() -> Self {
        Timer { reached: None, pending: VecDeque::new(), skipped: None }
    }

    pub fn is_timing(&self) -> bool {
        self.pending.back().or(self.reached.as_ref()).is_some_and(|latest| !latest.marks.is_empty())
    }

    fn shared_with_skipped(&mut self, owner: Option<T>) -> Option<T> {
        self.skipped.take().map_or(owner, |earlier| earlier?.common(owner?))
    }

    pub(super) fn skip(&mut self, owner: Option<T>) {
        self.skipped = Some(self.shared_with_skipped(owner));
    }

    pub(super) fn mark(&mut self, queues: &[Arc<Watched>], owner: Option<T>, host_ns: f64) {
        if self.pending.len() >= MOST_PENDING {
            super::say(
                "the device fell so far behind that some of its time went to the enclosing region",
            );
            self.skip(owner);
        } else if !queues.is_empty() {
            let mark = |watched: &Arc<Watched>| {
                Some(Mark { marker: watched.queue.mark()?, watched: watched.clone(), lag_ns: 0.0 })
            };
            let (owner, marks) =
                (self.shared_with_skipped(owner), queues.iter().filter_map(mark).collect());
            self.pending.push_back(Boundary { owner, host_ns, marks });
        }
        // The newest marker is not worth asking about yet.
        while self.pending.len() > 1 && self.advance() {}
    }

    /// Charges what the device has finished. With `patiently`, that is all, unless it is stuck.
    pub fn settle(&mut self, patiently: bool) {
        // Only OpenCL lets the program hold a queue up as a matter of course.
        let mut marks = self.pending.iter().flat_map(|boundary| &boundary.marks);
        let is_cuda = marks.all(|mark| mark.watched.queue.is_current().is_some());
        while !self.pending.is_empty()
            && if patiently { poll(|| self.advance(), || is_cuda) } else { self.advance() }
        {
        }
        if patiently && !self.pending.is_empty() {
            super::say(
                "some device work had not finished at the time of the report, and is not in it",
            );
        }
    }

    /// What is outstanding is charged to no one.
    pub fn disown(&mut self) {
        self.pending.iter_mut().for_each(|boundary| boundary.owner = None);
    }

    /// Moves on by one boundary, if the device has reached it.
    fn advance(&mut self) -> bool {
        let is_done = |next: &mut Boundary<T>| {
            next.marks.iter().all(|mark| mark.watched.queue.is_done(mark.marker))
        };
        let Some(mut next) = self.pending.pop_front_if(is_done) else { return false };
        if let Some(last) = &self.reached {
            let ns = time_between(last, &mut next);
            next.owner.inspect(|owner| owner.charge(ns));
        }
        self.reached = Some(next);
        true
    }
}

/// The time of the queue that was busy longest. An idle queue's clock runs on while the host waits
/// for another queue, and that time has been charged already.
fn time_between<T>(last: &Boundary<T>, next: &mut Boundary<T>) -> f64 {
    let (host_ns, mut longest) = (next.host_ns - last.host_ns, 0.0_f64);
    let backlog_ns = last.marks.iter().map(|mark| mark.lag_ns).fold(0.0, f64::max);
    for mark in &mut next.marks {
        let Some(before) =
            last.marks.iter().find(|before| Arc::ptr_eq(&before.watched, &mark.watched))
        else {
            continue;
        };
        let Some(ns) = mark.watched.queue.ns_between(before.marker, mark.marker) else { continue };
        mark.lag_ns = (before.lag_ns + ns - host_ns).max(0.0);
        let (surely_busy, beyond_the_others) =
            (ns.min(mark.lag_ns), ns - (backlog_ns - before.lag_ns));
        longest = longest.max(surely_busy).max(beyond_the_others);
    }
    longest
}
