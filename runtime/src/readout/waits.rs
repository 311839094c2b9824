//! For how long the threads have run, and have waited for a processor, while recording was on.
//!
//! Asking the system takes a file for each thread, so a program that pauses or resets all the time
//! asks only now and then. What has happened between two answers is then shared out by the clock.

use crate::region::Recorder;

/// The least time between two answers, for each thread.
const REST_NS: u64 = 4_000_000;

#[derive(Clone, Copy)]
pub struct Waits {
    /// The latest answer, when it came, and when the next may.
    answer_ns: [u64; 2],
    asked_at_ns: u64,
    next_at_ns: u64,
    /// The clock that pauses, at that answer or at a later reset.
    counted_from_ns: u64,
    sums_ns: [u64; 2],
}

impl Waits {
    pub const fn new() -> Self {
        Waits {
            answer_ns: [0; 2],
            asked_at_ns: 0,
            next_at_ns: 0,
            counted_from_ns: 0,
            sums_ns: [0; 2],
        }
    }

    fn ask(&mut self, recorder: &Recorder) {
        let (mut answer_ns, mut lanes) = ([0; 2], 0);
        for times in
            recorder.lanes().filter_map(|lane| lane.measures.scheduling.ran_and_waited_ns())
        {
            (answer_ns, lanes) = ([0, 1].map(|at| answer_ns[at] + times[at]), lanes + 1);
        }
        let (now_ns, counted_ns) = (recorder.clock.machine.coarse_ns(), recorder.clock.coarse_ns());
        let left_out_ns = (now_ns - self.asked_at_ns)
            .saturating_sub(counted_ns.saturating_sub(self.counted_from_ns));
        let part = 1.0 - left_out_ns as f64 / (now_ns - self.asked_at_ns).max(1) as f64;
        let more =
            |at: usize| (part * answer_ns[at].saturating_sub(self.answer_ns[at]) as f64) as u64;
        *self = Waits {
            sums_ns: [0, 1].map(|at| self.sums_ns[at] + more(at)),
            answer_ns,
            asked_at_ns: now_ns,
            next_at_ns: now_ns + lanes * REST_NS,
            counted_from_ns: counted_ns,
        };
    }

    /// Recording is about to be paused or resumed.
    #[inline]
    pub fn catch_up(&mut self, recorder: &Recorder) {
        if recorder.clock.machine.coarse_ns() >= self.next_at_ns {
            self.ask(recorder);
        }
    }

    pub fn reset(&mut self, recorder: &Recorder) {
        self.catch_up(recorder);
        (self.sums_ns, self.counted_from_ns) = ([0; 2], recorder.clock.coarse_ns());
    }

    /// `None` where the system does not tell.
    pub fn ran_and_waited_ns(mut self, recorder: &Recorder) -> Option<[u64; 2]> {
        self.ask(recorder);
        (self.answer_ns[0] > 0).then_some(self.sums_ns)
    }
}
