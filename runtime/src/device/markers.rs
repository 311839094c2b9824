//! Device time without waiting. Each boundary of a region puts a marker in each queue, and the
//! time between two markers goes to whatever was open between them, once the device gets there.

use super::queue::{Marker, Queue, poll};
use super::spans::Spans;
use crate::os::stderr::Warnings;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;
use std::sync::Arc;

/// With this many boundaries outstanding, further ones are passed over until the device catches up.
const MOST_PENDING: usize = 4096;

/// Whatever device time is charged to.
pub trait Payer: Copy {
    /// Who pays for time that belongs to one of the two, we cannot tell which.
    fn common(self, other: Self) -> Option<Self>;
    /// All that the time counts for, since device time includes the children's.
    fn with_those_around(self) -> impl Iterator<Item = Self>;
    fn id(self) -> usize;
}

struct Placed {
    queue: Arc<dyn Queue>,
    marker: Marker,
    /// How long after the host the queue got here.
    lag_ns: f64,
}

impl Drop for Placed {
    fn drop(&mut self) {
        self.queue.recycle(self.marker);
    }
}

struct Boundary<T> {
    /// Of the time that ends here.
    payer: Option<T>,
    host_ns: f64,
    marks: Vec<Placed>,
}

/// The markers that one thread has placed.
pub struct Markers<T> {
    reached: Option<Boundary<T>>,
    pending: VecDeque<Boundary<T>>,
    /// The payer of the time since the last marker, if boundaries have been passed over.
    skipped: Option<Option<T>>,
    /// Nanoseconds that the device has finished, for the owner of the markers to book.
    pub finished: Vec<(T, f64)>,
    charged: FxHashMap<usize, Spans>,
    warnings: &'static Warnings,
}

impl<T: Payer> Markers<T> {
    pub fn new(warnings: &'static Warnings) -> Self {
        Markers {
            reached: None,
            pending: VecDeque::new(),
            skipped: None,
            finished: Vec::new(),
            charged: FxHashMap::default(),
            warnings,
        }
    }

    pub fn is_timing(&self) -> bool {
        self.pending.back().or(self.reached.as_ref()).is_some_and(|latest| !latest.marks.is_empty())
    }

    fn shared_with_skipped(&mut self, payer: Option<T>) -> Option<T> {
        self.skipped.take().map_or(payer, |earlier| earlier?.common(payer?))
    }

    pub(super) fn skip(&mut self, payer: Option<T>) {
        self.skipped = Some(self.shared_with_skipped(payer));
    }

    pub(super) fn mark(
        &mut self,
        queues: impl ExactSizeIterator<Item = Arc<dyn Queue>>,
        payer: Option<T>,
        host_ns: f64,
    ) {
        if self.pending.len() >= MOST_PENDING {
            self.warnings.give(
                "the device fell so far behind that some of its time went to the enclosing region",
            );
            self.skip(payer);
        } else if queues.len() > 0 || self.is_timing() {
            let mark =
                |queue: Arc<dyn Queue>| Some(Placed { marker: queue.mark()?, queue, lag_ns: 0.0 });
            let (payer, marks) =
                (self.shared_with_skipped(payer), queues.filter_map(mark).collect());
            self.pending.push_back(Boundary { payer, host_ns, marks });
        }
        // The newest marker is not worth asking about yet.
        while self.pending.len() > usize::from(self.is_timing()) && self.advance() {}
    }

    /// No time is measured across this, and the queues are let go once their markers are read.
    pub(super) fn interrupt(&mut self) {
        self.mark(std::iter::empty(), None, 0.0);
    }

    /// Finds what the device has finished. With `patiently`, that is all, unless it is stuck.
    pub fn settle(&mut self, patiently: bool) {
        // Only OpenCL lets the program hold a queue up as a matter of course.
        let mut marks = self.pending.iter().flat_map(|boundary| &boundary.marks);
        let is_cuda = marks.all(|mark| mark.queue.place().is_some());
        while !self.pending.is_empty()
            && if patiently { poll(|| self.advance(), || is_cuda) } else { self.advance() }
        {
        }
        if patiently && !self.pending.is_empty() {
            self.warnings.give(
                "some device work had not finished at the time of the report, and is not in it",
            );
        }
    }

    /// What is outstanding is charged to no one.
    pub fn disown(&mut self) {
        self.pending.iter_mut().for_each(|boundary| boundary.payer = None);
        self.finished.clear();
    }

    /// Moves on by one boundary, if the device has reached it.
    fn advance(&mut self) -> bool {
        let is_done =
            |next: &mut Boundary<T>| next.marks.iter().all(|mark| mark.queue.is_done(mark.marker));
        let Some(mut next) = self.pending.pop_front_if(is_done) else { return false };
        if let Some(last) = &self.reached {
            let (start, end) = busy_between(last, &mut next);
            for payer in
                next.payer.filter(|_| end > start).into_iter().flat_map(T::with_those_around)
            {
                let ns =
                    self.charged.entry(payer.id()).or_default().add((start, end), last.host_ns);
                self.finished.push((payer, ns));
            }
        }
        self.reached = Some(next);
        true
    }
}

/// The start and end, on the host's clock, of the queue that was busy longest. An idle queue's clock
/// runs on while the host waits for another queue, and that time has been charged already.
fn busy_between<T>(last: &Boundary<T>, next: &mut Boundary<T>) -> (f64, f64) {
    let (host_ns, mut longest, mut end) = (next.host_ns - last.host_ns, 0.0, 0.0);
    let backlog_ns = last.marks.iter().map(|mark| mark.lag_ns).fold(0.0, f64::max);
    for mark in &mut next.marks {
        let Some(before) = last.marks.iter().find(|before| Arc::ptr_eq(&before.queue, &mark.queue))
        else {
            continue;
        };
        let Some(ns) = mark.queue.ns_between(before.marker, mark.marker) else { continue };
        mark.lag_ns = (before.lag_ns + ns - host_ns).max(0.0);
        let (surely_busy, beyond_the_others) =
            (ns.min(mark.lag_ns), ns - (backlog_ns - before.lag_ns));
        let busy = surely_busy.max(beyond_the_others);
        if busy > longest {
            (longest, end) = (busy, next.host_ns + mark.lag_ns);
        }
    }
    (end - longest, end)
}
