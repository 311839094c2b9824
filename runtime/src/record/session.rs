//! What belongs to the whole process: pause and reset, phases, steps, and taking a profile.

use super::collect::Collector;
use super::lane::{Busy, Lane, Owner};
use super::ledger::{self, Ledger};
use super::node::RESET_AT;
use super::steps::Series;
use super::{memory, nesting};
use crate::clock::{self, Cycles};
use crate::profile::{self, Peak, Profile, Rank, Spread, Stats, Stop};
use crate::values::Value;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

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
    pub meta: BTreeMap<String, String>,
}

static SESSION: Mutex<Session> = Mutex::new(Session {
    ledger: Ledger::new(),
    phases: Vec::new(),
    steps: Series::new(),
    meta: BTreeMap::new(),
});

impl Session {
    /// `None` if this thread is inside the profiler already, and so may hold the lock.
    pub fn with<T>(work: impl FnOnce(&mut Session) -> T) -> Option<T> {
        let _busy = Busy::new()?;
        clock::start();
        Some(work(&mut SESSION.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    pub fn set_paused(&mut self, paused: bool) -> bool {
        clock::set_paused(paused)
    }

    pub fn reset(&mut self) {
        let now = clock::now();
        RESET_AT.set(now);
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
        memory::reset_peak();
    }

    pub fn step(&mut self) {
        if !clock::is_paused() {
            self.steps.step(clock::now());
        }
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
            phase.close(clock::now());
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
                "{:?} ({}:{}) was still open at the end of the region around it, and was ended there",
                site.name, site.file, site.line
            )
        });
        let wall_ns = collector.ns(now.saturating_sub(RESET_AT.get()));
        let comm_ns = collector.comm_ns;
        let mut profile = collector.finish();
        profile.run.meta = self.meta.clone();
        profile.run.warnings.extend(cut_short);
        profile.ranks =
            vec![Rank { rank, wall_ns, threads, comm_ns, stops, peak, ..Rank::default() }];
        Profile { phases, steps: profile::Steps { buckets }, ..profile }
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
            profile::Phase { name, stats, paths: collector.take_tree() }
        })
    }
}

fn stops(lane: &Lane, collector: &mut Collector) -> Vec<Stop> {
    let thread = match (lane.owner(), lane.thread.get().map(|thread| thread.labels)) {
        (Owner::Main, _) => "main",
        (Owner::Worker, _) => "a rayon worker",
        (_, Some([Value::Text(name)])) => name,
        _ => "a thread",
    };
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
