//! What has been read so far: the latest reset, the phases and the steps. A profile is taken from
//! these and from the lanes as they are now.

use super::collect::{Collected, collect, is_outermost_comm};
use super::ledger::Ledger;
use super::marks::Marks;
use super::phases::{PhaseId, Phases};
use super::rows::Rows;
use super::steps::StepSeries;
use super::threads::{stops, track};
use crate::measures::SentTotals;
use crate::profile::{Mark, MarkKind, Peak, Profile, Rank, Steps, Timeline};
use crate::region::Recorder;
use crate::tree::Cycles;
use std::collections::BTreeMap;
use std::time::Duration;

pub struct History {
    recorder: &'static Recorder,
    /// Counts from the latest reset.
    ledger: Ledger,
    phases: Phases,
    steps: StepSeries,
    marks: Marks,
    /// What had been sent at the latest reset.
    sent: SentTotals,
    /// What [`History::comm_time`] leaves out.
    earlier_comm: Cycles,
    pub meta: BTreeMap<String, String>,
}

impl History {
    pub const fn new(recorder: &'static Recorder) -> Self {
        History {
            recorder,
            ledger: Ledger::new(),
            phases: Phases::new(),
            steps: StepSeries::new(),
            marks: Marks::new(),
            sent: SentTotals::NONE,
            earlier_comm: 0,
            meta: BTreeMap::new(),
        }
    }

    /// Returns whether recording was paused. It is here so that pausing threads take turns.
    pub fn set_paused(&mut self, paused: bool) -> bool {
        self.recorder.clock.set_paused(paused)
    }

    /// Sums are left as they are, and read as differences. Highest values have to be cleared.
    pub fn reset(&mut self) {
        let (recorder, now) = (self.recorder, self.recorder.clock.reset());
        self.ledger = Ledger::new();
        self.ledger.open(recorder, now);
        self.phases.restart(&self.ledger, now);
        self.steps.restart(recorder, now);
        (self.marks, self.sent) = (Marks::new(), self.sent_so_far());
        for lane in recorder.lanes() {
            lane.tree.nodes().for_each(|node| node.forget_longest());
            lane.panicked_in.clear();
            lane.measures.device_time.disown();
        }
        recorder.heap.forget_peak(recorder.lanes().map(|lane| &lane.measures.heap));
    }

    fn sent_so_far(&self) -> SentTotals {
        SentTotals::of(self.recorder.lanes().map(|lane| &lane.measures.sent))
    }

    pub fn step(&mut self) {
        if !self.recorder.clock.is_paused() {
            let (now, steps) = (self.recorder.clock.now(), &mut self.steps);
            if self.recorder.wants_timeline() {
                self.marks.add(
                    MarkKind::Step,
                    format!("step {}", steps.count),
                    steps.last_step,
                    now,
                );
            }
            steps.step(self.recorder, now);
        }
    }

    pub fn mark(&mut self, name: &str) {
        if self.recorder.wants_timeline() && !self.recorder.clock.is_paused() {
            let now = self.recorder.clock.now();
            self.marks.add(MarkKind::Point, name.to_owned(), now, now);
        }
    }

    pub fn begin_phase(&mut self, name: &str) -> PhaseId {
        self.phases.begin(self.recorder, name)
    }

    pub fn end_phase(&mut self, id: PhaseId) {
        if let Some((name, from, to)) = self.phases.end(self.recorder, id)
            && self.recorder.wants_timeline()
            && (to > from || !self.recorder.clock.is_paused())
        {
            self.marks.add(MarkKind::Phase, name.to_owned(), from, to);
        }
    }

    /// In outermost communication calls, over all threads.
    fn comm_cycles(&self) -> Cycles {
        let (now, nodes) =
            (self.recorder.clock.now(), self.recorder.lanes().flat_map(|lane| lane.tree.nodes()));
        nodes.filter(|node| is_outermost_comm(node)).map(|node| node.cycles(now)).sum()
    }

    pub fn comm_time(&self) -> Duration {
        let cycles = self.comm_cycles().saturating_sub(self.earlier_comm);
        Duration::from_nanos((cycles as f64 * self.recorder.clock.ns_per_cycle()) as u64)
    }

    pub fn reset_comm_time(&mut self) {
        self.earlier_comm = self.comm_cycles();
    }

    /// What has been recorded so far. The caller fills in the facts about the run.
    pub fn profile(&self, rank: u32, has_returned: bool) -> Profile {
        let (recorder, mut rows) = (self.recorder, Rows::new(self.recorder, rank, has_returned));
        let ledger = self.ledger.closed(recorder, rows.now);
        let phases = self.phases.collect(&mut rows);
        let Collected { threads, comm_ns } = collect(&mut rows, &ledger);
        let steps = Steps { buckets: self.steps.buckets(&mut rows) };
        let peak = recorder.heap.peak(recorder.lanes().map(|lane| &lane.measures.heap));
        let (message_sizes, sent) = self.sent_so_far().since(&self.sent);
        let process = Rank {
            rank,
            wall_ns: rows.ns(rows.elapsed()),
            threads,
            comm_ns,
            peak: peak.map(|(bytes, node)| Peak { bytes, path: rows.row_of(node) }),
            stops: recorder.lanes().flat_map(|lane| stops(&mut rows, lane)).collect(),
            sent,
            timeline: recorder.wants_timeline().then(|| self.timeline(&mut rows)),
            ..Rank::default()
        };
        let mut profile =
            Profile { ranks: vec![process], phases, steps, message_sizes, ..rows.finish() };
        profile.run.meta = self.meta.clone();
        if let Some(node) = recorder.lanes().find_map(|lane| lane.moves.cut_short()) {
            let (name, source) = (node.site.names().0, &node.site.source);
            profile.run.warnings.push(format!(
                "warning: {name:?} ({}:{}) was still open at the end of the region around it, and was ended there",
                source.file, source.line
            ));
        }
        profile
    }

    fn timeline(&self, rows: &mut Rows) -> Timeline {
        let lanes = self.recorder.lanes().enumerate();
        let tracks = lanes.filter_map(|(number, lane)| track(rows, lane, number)).collect();
        let in_ns = |mark: Mark| {
            let (start_ns, end_ns) =
                (rows.ns(mark.start_ns), rows.ns(mark.start_ns + mark.duration_ns));
            Mark { start_ns, duration_ns: end_ns - start_ns, ..mark }
        };
        let marks = self.marks.marks.iter().cloned().chain(self.phases.open_marks(rows.now));
        Timeline { tracks, marks: marks.map(in_ns).collect(), marks_left_out: self.marks.left_out }
    }
}
