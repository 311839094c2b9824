//! What belongs to the whole process: pause and reset, phases, steps, and taking a profile.

use super::collect::Collector;
use super::lane::{Busy, Lane, Owner};
use super::ledger::{self, Ledger};
use super::node::{RESET_AT, RESETS};
use super::steps::Series;
use super::timeline::Marks;
use super::{devices, memory, messages, nesting};
use crate::clock::{self, Cycles};
use crate::device;
use crate::profile::{self, Mark, MarkKind, Peak, Profile, Rank, Spread, Stats, Stop, Timeline};
use crate::values::Value;
use std::collections::BTreeMap;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::Duration;

/// Later names share one phase.
const MAX_PHASES: usize = 1000;
const OTHER_PHASES: &str = "(other phases)";

#[derive(Clone, Copy)]
pub struct PhaseId(usize);

struct Phase {
    name: String,
    /// How many guards hold it open. A phase inside itself is timed once.
    open: usize,
    times: u64,
    cycles: Cycles,
    longest: Cycles,
    began: Cycles,
    ledger: Ledger,
}

pub struct Session {
    /// Counts from the latest reset.
    ledger: Ledger,
    phases: Vec<Phase>,
    steps: Series,
    marks: Marks,
    /// What had been sent at the latest reset.
    sent: messages::Totals,
    comm_cycles: Cycles,
    pub meta: BTreeMap<String, String>,
}

static SESSION: Mutex<Session> = Mutex::new(Session {
    ledger: Ledger::new(),
    phases: Vec::new(),
    steps: Series::new(),
    marks: Marks::new(),
    sent: messages::Totals::NONE,
    comm_cycles: 0,
    meta: BTreeMap::new(),
});

impl Session {
    /// `None` if this thread is inside the profiler already, and so may hold the lock.
    pub fn with<T>(work: impl FnOnce(&mut Session) -> T) -> Option<T> {
        let lane = Busy::new()?;
        clock::start();
        if device::is_active() && lane.owner() != Owner::Unknown {
            devices::boundary(&lane);
        }
        static PROCESS: OnceLock<u32> = OnceLock::new();
        let process = *PROCESS.get_or_init(std::process::id);
        // In a forked child, a thread that held the lock is not there to release it.
        let wait = || {
            (process == std::process::id())
                .then(|| SESSION.lock().unwrap_or_else(PoisonError::into_inner))
        };
        Some(work(&mut *SESSION.try_lock().ok().or_else(wait)?))
    }

    pub fn set_paused(&mut self, paused: bool) -> bool {
        clock::set_paused(paused)
    }

    pub fn reset(&mut self) {
        let now = clock::now();
        RESET_AT.set(now);
        RESETS.add(1);
        self.ledger = Ledger::new();
        self.ledger.open(now);
        for lane in Lane::all() {
            lane.nodes().for_each(|node| node.longest.set(0));
            lane.panicked_in.clear();
        }
        for phase in &mut self.phases {
            (phase.times, phase.cycles, phase.longest, phase.began) =
                (phase.open as u64, 0, 0, now);
            phase.ledger = if phase.open > 0 { self.ledger.clone() } else { Ledger::new() };
        }
        self.steps.restart(now);
        (self.marks, self.sent) = (Marks::new(), messages::Totals::now());
        devices::disown();
        memory::reset_peak();
    }

    pub fn step(&mut self) {
        if !clock::is_paused() {
            let now = clock::now();
            self.marks.add(
                MarkKind::Step,
                format_args!("step {}", self.steps.count),
                self.steps.last_step,
                now,
            );
            self.steps.step(now);
        }
    }

    pub fn mark(&mut self, name: &str) {
        let now = clock::now();
        self.marks.add(MarkKind::Point, name, now, now);
    }

    pub fn comm_time(&self) -> Duration {
        let cycles = messages::comm_cycles().saturating_sub(self.comm_cycles);
        Duration::from_nanos((cycles as f64 * clock::ns_per_cycle()) as u64)
    }

    pub fn reset_comm_time(&mut self) {
        self.comm_cycles = messages::comm_cycles();
    }

    pub fn begin_phase(&mut self, name: &str) -> PhaseId {
        let find = |name| self.phases.iter().position(|phase| phase.name == name);
        let name = if self.phases.len() < MAX_PHASES || find(name).is_some() {
            name
        } else {
            OTHER_PHASES
        };
        let id = find(name).unwrap_or(self.phases.len());
        if id == self.phases.len() {
            let (name, ledger) = (name.to_owned(), Ledger::new());
            self.phases.push(Phase {
                name,
                open: 0,
                times: 0,
                cycles: 0,
                longest: 0,
                began: 0,
                ledger,
            });
        }
        let phase = &mut self.phases[id];
        phase.times += u64::from(!clock::is_paused());
        phase.open += 1;
        if phase.open == 1 {
            phase.began = clock::now();
            phase.ledger.open(phase.began);
        }
        PhaseId(id)
    }

    pub fn end_phase(&mut self, PhaseId(id): PhaseId) {
        let phase = &mut self.phases[id];
        phase.open -= 1;
        if phase.open == 0 {
            let now = clock::now();
            phase.close(now);
            self.marks.add(MarkKind::Phase, &phase.name, phase.began, now);
        }
    }

    /// What has been recorded so far. The caller fills in the facts about the run.
    pub fn profile(&self, rank: u32) -> Profile {
        let now = clock::now();
        let mut ledger = self.ledger.clone();
        ledger.close(now);
        let mut collector = Collector::new(rank, now);
        let phases = self.phases.iter().filter_map(|phase| phase.collect(&mut collector)).collect();
        let threads = collector.add_lanes(&ledger);
        let buckets =
            self.steps.buckets().into_iter().map(|bucket| collector.bucket(bucket)).collect();
        let peak = memory::peak().map(|(bytes, node)| Peak { bytes, path: collector.row_of(node) });
        let stops = Lane::all().flat_map(|lane| stops(lane, &mut collector)).collect();
        let cut_short = nesting::CUT_SHORT.get().map(|node| {
            let site = node.site.describe();
            format!(
                "warning: {:?} ({}:{}) was still open at the end of the region around it, and was ended there",
                site.name, site.file, site.line
            )
        });
        let wall_ns = collector.ns(now.saturating_sub(RESET_AT.get()));
        let comm_ns = collector.comm_ns;
        let timeline = super::wants_timeline().then(|| self.timeline(&mut collector));
        let (message_sizes, sent) = messages::Totals::now().since(&self.sent);
        let mut profile = collector.finish();
        profile.run.meta = self.meta.clone();
        profile.run.warnings.extend(cut_short);
        profile.ranks = vec![Rank {
            rank,
            wall_ns,
            threads,
            comm_ns,
            stops,
            peak,
            sent,
            timeline,
            ..Rank::default()
        }];
        Profile { phases, steps: profile::Steps { buckets }, message_sizes, ..profile }
    }

    fn timeline(&self, collector: &mut Collector) -> Timeline {
        let name = |(index, lane): (usize, &Lane)| match thread_name(lane) {
            "main" => "main".to_owned(),
            name => format!("{name} ({index})"),
        };
        let tracks = Lane::all()
            .enumerate()
            .filter_map(|each| collector.track(each.1, name(each)))
            .collect();
        let open = self.phases.iter().filter(|phase| phase.open > 0).map(|phase| Mark {
            kind: MarkKind::Phase,
            name: phase.name.clone(),
            start_ns: phase.began,
            duration_ns: collector.now.saturating_sub(phase.began),
        });
        let in_ns = |mark: Mark| {
            let (start_ns, end_ns) =
                (collector.ns(mark.start_ns), collector.ns(mark.start_ns + mark.duration_ns));
            Mark { start_ns, duration_ns: end_ns - start_ns, ..mark }
        };
        let marks = self.marks.marks.iter().cloned().chain(open).map(in_ns).collect();
        Timeline { tracks, marks, marks_left_out: self.marks.left_out }
    }
}

impl Phase {
    fn close(&mut self, now: Cycles) {
        self.ledger.close(now);
        self.cycles += now.saturating_sub(self.began);
        self.longest = self.longest.max(now.saturating_sub(self.began));
    }

    fn collect(&self, collector: &mut Collector) -> Option<profile::Phase> {
        let mut closed = Phase { name: self.name.clone(), ledger: self.ledger.clone(), ..*self };
        if self.open > 0 {
            closed.close(collector.now);
        }
        let Phase { name, times, cycles, longest, ledger, .. } = closed;
        (times > 0 || cycles > 0).then(|| {
            collector.add_lanes(&ledger);
            let (ns, max_ns) = (collector.ns(cycles), collector.ns(longest));
            let wall = Spread::of(collector.rank, ns);
            let stats = Stats {
                calls: times.into(),
                total_ns: ns.into(),
                max_ns,
                wall,
                ..Stats::default()
            };
            // Nodes know only their longest call of the whole run.
            let mut paths = collector.take_tree();
            paths.iter_mut().for_each(|row| row.stats.max_ns = 0);
            profile::Phase { name, stats, paths }
        })
    }
}

fn thread_name(lane: &Lane) -> &'static str {
    match (lane.owner(), lane.thread.get().map(|thread| thread.labels)) {
        (Owner::Main, _) => "main",
        (Owner::Worker, _) => "rayon worker",
        (_, Some([Value::Text(name)])) => name,
        _ => "thread",
    }
}

fn stops(lane: &Lane, collector: &mut Collector) -> Vec<Stop> {
    let thread = thread_name(lane);
    let (current, unnoticed) = ledger::unnoticed(lane);
    let open = current.frames().next().map(|frame| match frame.watch.is_running() {
        true => (frame, collector.now.saturating_sub(frame.began.get()), false),
        false => (frame, unnoticed, false),
    });
    let panicked = lane.panicked_in.get().map(|frame| (frame, 0, true));
    let stop = |(frame, cycles, panicked)| {
        Some(Stop {
            thread: thread.to_owned(),
            path: collector.row_of(frame)?,
            open_ns: collector.ns(cycles),
            panicked,
        })
    };
    panicked.into_iter().chain(open).filter_map(stop).collect()
}
