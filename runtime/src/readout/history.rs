//! What has been read so far: the latest reset, the phases and the steps. A profile is taken from
//! these and from the lanes as they are now.

use super::collect::{Collected, collect, is_outermost_comm};
use super::ledger::Baseline;
use super::marks::Marks;
use super::phases::{OpenCalls, PhaseId, Phases};
use super::rows::Rows;
use super::samples::{Draft, Unnamed};
use super::steps::StepSeries;
use super::threads::{Scene, stops, track};
use super::touched::Touched;
use super::waits::Waits;
use crate::measures::SentTotals;
use crate::profile::{ClockKind, Mark, MarkKind, Peak, Profile, Rank, Steps, Timeline};
use crate::region::Recorder;
use crate::tree::Cycles;
use std::collections::BTreeMap;
use std::time::Duration;

/// How many keys `meta` takes.
const MAX_FACTS: usize = 10_000;

pub struct History {
    recorder: &'static Recorder,
    baseline: Baseline,
    touched: Touched,
    phases: Phases,
    steps: StepSeries,
    marks: Marks,
    waits: Waits,
    /// What had been sent at the latest reset.
    sent: SentTotals,
    /// What [`History::comm_time`] leaves out.
    earlier_comm: Cycles,
    meta: BTreeMap<String, String>,
    has_dropped_a_fact: bool,
    is_incomplete: bool,
    /// The time that the program has spent in steps, phases and its other calls of the profiler.
    spent: Cycles,
    spent_until: Cycles,
    /// Each lane's chores at the latest reset.
    earlier_chores: Vec<u64>,
    /// The time before `MPI_Init`, unless a reset has come since.
    start_up: Option<Cycles>,
}

impl History {
    pub const fn new(recorder: &'static Recorder) -> Self {
        History {
            recorder,
            baseline: Baseline::NONE,
            touched: Touched::new(),
            phases: Phases::new(),
            steps: StepSeries::new(),
            marks: Marks::new(),
            waits: Waits::new(),
            sent: SentTotals::NONE,
            earlier_comm: 0,
            meta: BTreeMap::new(),
            has_dropped_a_fact: false,
            is_incomplete: false,
            spent: 0,
            spent_until: 0,
            earlier_chores: Vec::new(),
            start_up: None,
        }
    }

    /// In place of one that a crash has left half changed.
    pub fn after_a_loss(recorder: &'static Recorder) -> Self {
        History { is_incomplete: true, ..History::new(recorder) }
    }

    /// For a forked child, which has fewer lanes than its parent and owns nothing that is in them.
    pub fn start_afresh(&mut self) {
        self.touched = Touched::everything(self.recorder);
        self.phases.forget_nodes();
        self.waits = Waits::new();
        self.reset();
        self.reset_comm_time();
    }

    /// Returns whether recording was paused. It is here so that pausing threads take turns.
    pub fn set_paused(&mut self, paused: bool) -> bool {
        self.waits.catch_up(self.recorder);
        self.recorder.sampler.set_paused(paused);
        self.recorder.clock.set_paused(paused)
    }

    /// Sums are left as they are, and read as differences. Highest values have to be cleared.
    pub fn reset(&mut self) {
        let (recorder, now) = (self.recorder, self.recorder.clock.reset());
        self.baseline = Baseline::take(recorder, now);
        self.phases.restart(recorder, &mut self.touched, now);
        self.steps.restart(now);
        self.waits.reset(recorder);
        recorder.sampler.reset();
        (self.spent, self.start_up) = (0, None);
        self.earlier_chores = recorder.lanes().map(|lane| lane.chores.processor_cycles()).collect();
        (self.marks, self.sent) = (Marks::new(), self.sent_so_far());
        for lane in recorder.lanes() {
            lane.tree.nodes().for_each(|node| node.forget_longest());
            lane.panicked_in.clear();
            lane.measures.device_time.disown();
        }
        recorder.heap.forget_peak(recorder.lanes().map(|lane| &lane.measures.heap));
    }

    /// A call of the profiler that began at `began` is about to return to the program.
    #[inline]
    pub fn count_as_cost(&mut self, began: Cycles) {
        // Threads may have waited for each other, and each moment counts once.
        let (clock, counted_until) = (&self.recorder.clock, self.spent_until);
        self.spent_until = clock.now();
        self.spent +=
            self.spent_until.saturating_sub(began.max(counted_until).max(clock.reset_at()));
    }

    /// Threads do their chores side by side, so the busiest counts.
    fn chores_ns(&self, rows: &Rows) -> u64 {
        let earlier = self.earlier_chores.iter().chain(std::iter::repeat(&0));
        let lanes = self.recorder.lanes().zip(earlier);
        let most = lanes
            .map(|(lane, earlier)| lane.chores.processor_cycles().saturating_sub(*earlier))
            .max();
        (most.unwrap_or(0) as f64 * rows.processor_cycle_ns) as u64
    }

    fn sent_so_far(&self) -> SentTotals {
        SentTotals::of(self.recorder.lanes().map(|lane| &lane.measures.sent))
    }

    #[cfg(feature = "mpi")]
    pub fn end_start_up(&mut self) {
        let clock = &self.recorder.clock;
        self.start_up = Some(clock.now().saturating_sub(clock.reset_at()));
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
            steps.step(self.recorder, &mut self.touched, &self.baseline, now);
        }
    }

    pub fn set_fact(&mut self, key: &str, value: &str) {
        match self.meta.len() < MAX_FACTS || self.meta.contains_key(key) {
            true => _ = self.meta.insert(key.to_owned(), value.to_owned()),
            false => self.has_dropped_a_fact = true,
        }
    }

    pub fn mark(&mut self, name: &str) {
        if self.recorder.wants_timeline() && !self.recorder.clock.is_paused() {
            let now = self.recorder.clock.now();
            self.marks.add(MarkKind::Point, name.to_owned(), now, now);
        }
    }

    pub fn begin_phase(&mut self, name: &str) -> PhaseId {
        self.phases.begin(self.recorder, &mut self.touched, name, OpenCalls::Count)
    }

    /// A phase to the end of the run, whose figures may be added to those so far.
    #[cfg(feature = "mpi")]
    pub fn begin_sequel(&mut self, name: &str) {
        self.phases.begin(self.recorder, &mut self.touched, name, OpenCalls::AreEarlier);
    }

    pub fn end_phase(&mut self, id: PhaseId) {
        if let Some((name, from, to)) = self.phases.end(self.recorder, &mut self.touched, id)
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
    pub fn draft(&self, scene: Scene) -> Draft {
        let Scene { rank, has_returned, .. } = scene;
        let (recorder, mut rows) = (self.recorder, Rows::new(self.recorder, rank, has_returned));
        let (now, machine) = (rows.now, &recorder.clock.machine);
        let mut samples = Unnamed::read(&recorder.sampler, &self.phases.sets);
        let phases = self.phases.collect(&mut rows, &mut samples);
        let Collected { threads, comm_ns, cost_ns } =
            collect(&mut rows, &|number, lane| self.baseline.ledger(number, lane, now));
        let steps = Steps { buckets: self.steps.buckets(&mut rows) };
        let peak = recorder.heap.peak(recorder.lanes().map(|lane| &lane.measures.heap));
        let (message_sizes, [sent, fetched]) = self.sent_so_far().since(&self.sent);
        let scheduling = self.waits.ran_and_waited_ns(recorder);
        let sampling_ns = samples.as_ref().map_or(0, Unnamed::cost_ns);
        let process = Rank {
            ran_ns: scheduling.map(|[ran, _]| ran),
            waited_ns: scheduling.map(|[_, waited]| waited),
            rank,
            wall_ns: rows.ns(rows.elapsed()),
            threads,
            comm_ns,
            cost_ns: Some(cost_ns + self.chores_ns(&rows) + rows.ns(self.spent) + sampling_ns),
            clock: Some(if machine.has_counter() { ClockKind::Counter } else { ClockKind::System }),
            tick_ns: machine.tick_ns().filter(|_| recorder.clock.uses_tick()),
            peak: peak.map(|(bytes, node)| Peak { bytes, path: rows.row_of(node) }),
            stops: recorder.lanes().flat_map(|lane| stops(&mut rows, lane, scene)).collect(),
            sent,
            fetched: Some(fetched).filter(|fetched| !fetched.is_empty()),
            outside_mpi_ns: self.start_up.map(|cycles| rows.ns(cycles)),
            timeline: recorder.wants_timeline().then(|| self.timeline(&mut rows)),
            ..Rank::default()
        };
        samples.iter_mut().for_each(|samples| samples.place(&mut rows, None, true));
        let warnings = [
            (
                self.is_incomplete,
                "the crash has cut a step, a phase or a snapshot short, so the profile lacks the steps, the phases and any reset",
            ),
            (
                self.has_dropped_a_fact,
                "meta was given too many keys, and the later ones were left out",
            ),
            (recorder.room.is_short_of_memory(), "memory ran short, so later paths were folded"),
            (
                rows.has_folded_a_phase,
                "some phases had too many paths, and show only each site's own figures",
            ),
        ];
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
            .run
            .warnings
            .extend(warnings.iter().filter(|(holds, _)| *holds).map(|(_, line)| line.to_string()));
        Draft { profile, samples }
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
