//! The sums of all nodes at one moment. Only a node's own thread may write to it, so a reset, a
//! phase and a step are each the difference of two such readings.

use crate::profile::Measure;
use crate::region::Recorder;
use crate::timing::Ticked;
use crate::tree::{Cycles, Node, Role};

/// Differences wrap, so a phase can subtract at its start what it will add at its end.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Reading {
    pub calls: u64,
    /// On both clocks.
    pub cycles: Cycles,
    pub ticked: Ticked,
    pub measures: [u64; Measure::COUNT],
}

impl Reading {
    #[inline]
    fn combine(&mut self, other: &Reading, with: impl Fn(u64, u64) -> u64) {
        let figures = [
            &mut self.calls,
            &mut self.cycles,
            &mut self.ticked.calls,
            &mut self.ticked.cycles,
            &mut self.ticked.error,
        ];
        let Reading { calls, cycles, ticked, .. } = *other;
        for (figure, other) in
            figures.into_iter().zip([calls, cycles, ticked.calls, ticked.cycles, ticked.error])
        {
            *figure = with(*figure, other);
        }
        self.measures
            .iter_mut()
            .zip(other.measures)
            .for_each(|(sum, other)| *sum = with(*sum, other));
    }

    /// For a reading that has just been subtracted. On a path that has been hot, the call may be too.
    fn add_open_call(&mut self) {
        self.calls = self.calls.wrapping_add(1);
        self.ticked.calls = self.ticked.calls.wrapping_add((self.ticked.calls != 0).into());
    }

    /// A difference with what fell below zero taken as zero: an estimate may be revised down.
    pub fn at_least_zero(mut self) -> Reading {
        for figure in
            [&mut self.calls, &mut self.cycles, &mut self.ticked.cycles, &mut self.ticked.error]
        {
            *figure = (*figure as i64).max(0) as u64;
        }
        self
    }
}

/// A reading for each node, by lane and index. Nodes that are newer count as zero.
#[derive(Clone, Default)]
pub struct Ledger(Vec<Vec<Reading>>);

impl Ledger {
    pub const fn new() -> Self {
        Ledger(Vec::new())
    }

    pub fn lane(&self, lane: usize) -> &[Reading] {
        self.0.get(lane).map_or(&[], Vec::as_slice)
    }

    /// Starts counting from `now`. A call that is open, running or suspended, counts as one.
    pub fn open(&mut self, recorder: &Recorder, now: Cycles) {
        read_into(
            recorder,
            now,
            &mut self.0,
            |_| Reading::default(),
            |sum, node, reading| {
                sum.combine(reading, u64::wrapping_sub);
                if node.is_suspended() {
                    sum.add_open_call();
                }
            },
        );
        for (sums, lane) in self.0.iter_mut().zip(recorder.lanes()) {
            for frame in lane.tree.current().frames() {
                sums.get_mut(frame.index as usize).into_iter().for_each(Reading::add_open_call);
            }
        }
    }

    pub fn close(&mut self, recorder: &Recorder, now: Cycles) {
        read_into(
            recorder,
            now,
            &mut self.0,
            |_| Reading::default(),
            |sum, _, reading| {
                sum.combine(reading, u64::wrapping_add);
            },
        );
    }

    /// A closed copy, for a profile. It also has the device time that threads have yet to book.
    pub fn closed(&self, recorder: &Recorder, now: Cycles) -> Ledger {
        let mut copy = self.clone();
        copy.close(recorder, now);
        for (sums, lane) in copy.0.iter_mut().zip(recorder.lanes()) {
            for (node, ns) in lane.measures.device_time.unbooked() {
                let sum = sums.get_mut(node.index as usize);
                sum.into_iter().for_each(|sum| sum.measures[Measure::DeviceTime as usize] += ns);
            }
        }
        copy
    }
}

/// Gives each node's reading at `now` to its item in `lanes`, which is made if the node is new.
#[inline]
pub fn read_into<T>(
    recorder: &Recorder,
    now: Cycles,
    lanes: &mut Vec<Vec<T>>,
    make: impl Fn(&'static Node) -> T,
    mut take: impl FnMut(&mut T, &Node, &Reading),
) {
    for (index, lane) in recorder.lanes().enumerate() {
        if index == lanes.len() {
            lanes.push(Vec::new());
        }
        let (items, current) = (&mut lanes[index], lane.tree.current());
        let unnoticed = lane.timer.unnoticed(current);
        let (mut estimates, mut sums) = (lane.timer.estimates.slots(), lane.measures.sums.slots());
        for (index, node) in lane.tree.nodes().enumerate() {
            let ticked = estimates.next().flatten().map(|own| own.read(node)).unwrap_or_default();
            let measures = sums.next().flatten().map(|own| own.read()).unwrap_or_default();
            let mut cycles = node.cycles(now) + ticked.cycles;
            if matches!(node.role, Role::Spawn) {
                cycles = lane.outstanding.get(node).map_or(0, |jobs| jobs.cycles(now));
            }
            if unnoticed > 0
                && lane.timer.ticked_frames(current).any(|frame| std::ptr::eq(frame, node))
            {
                cycles += unnoticed;
            }
            if index == items.len() {
                items.push(make(node));
            }
            take(
                &mut items[index],
                node,
                &Reading { calls: node.calls(), cycles, ticked, measures },
            );
        }
    }
}
