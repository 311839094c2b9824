//! The time that a region has been charged. Queues overlap, and a moment counts once.

use std::collections::VecDeque;

/// Starts and ends, in order and apart.
#[derive(Default)]
pub struct Spans(VecDeque<(f64, f64)>);

impl Spans {
    /// Returns how much of it is new. No later span starts before `horizon`.
    pub fn add(&mut self, (start, end): (f64, f64), horizon: f64) -> f64 {
        while self.0.pop_front_if(|span| span.1 < horizon.min(start)).is_some() {}
        let first = self.0.partition_point(|span| span.1 < start);
        let last = self.0.partition_point(|span| span.0 <= end);
        let (mut whole, mut new) = ((start, end), end - start);
        for (from, to) in self.0.drain(first..last) {
            new -= to.min(end) - from.max(start);
            whole = (whole.0.min(from), whole.1.max(to));
        }
        self.0.insert(first, whole);
        new.max(0.0)
    }
}

#[test]
fn a_moment_counts_once_in_any_order() {
    let mut spans = Spans::default();
    let all = [(400.0, 500.0), (0.0, 200.0), (100.0, 450.0), (0.0, 500.0), (600.0, 700.0)];
    assert_eq!(all.map(|span| spans.add(span, 0.0)), [100.0, 200.0, 200.0, 0.0, 100.0]);
}
