//! Phases: spans of the whole process, each with a ledger of its own.

use super::collect::collect;
use super::ledger::Ledger;
use super::rows::Rows;
use crate::profile::{Mark, MarkKind, Phase, Spread, Stats};
use crate::region::Recorder;
use crate::tree::Cycles;

/// Later names share one phase.
const MAX_PHASES: usize = 1000;
const OTHER_PHASES: &str = "(other phases)";

#[derive(Clone, Copy)]
pub struct PhaseId(usize);

#[derive(Default)]
struct PhaseSums {
    name: String,
    /// How many guards hold it open. A phase inside itself is timed once.
    guards: usize,
    times: u64,
    /// Of the times that have ended.
    cycles: Cycles,
    longest: Cycles,
    began: Cycles,
    ledger: Ledger,
}

impl PhaseSums {
    /// The present time that it is open, with its times in cycles.
    fn mark(&self, now: Cycles) -> Mark {
        let (name, duration_ns) = (self.name.clone(), now.saturating_sub(self.began));
        Mark { kind: MarkKind::Phase, name, start_ns: self.began, duration_ns }
    }

    fn collect(&self, rows: &mut Rows) -> Option<Phase> {
        let open = if self.guards > 0 { rows.now.saturating_sub(self.began) } else { 0 };
        (self.times > 0 || self.cycles + open > 0).then(|| {
            let closed = (self.guards > 0).then(|| self.ledger.closed(rows.recorder, rows.now));
            collect(rows, closed.as_ref().unwrap_or(&self.ledger));
            let (ns, max_ns) = (rows.ns(self.cycles + open), rows.ns(self.longest.max(open)));
            let (calls, wall) = (self.times.into(), Spread::of(rows.rank, ns));
            let stats = Stats { calls, total_ns: ns.into(), max_ns, wall, ..Stats::default() };
            // Nodes know only their longest call of the whole run.
            let mut paths = rows.take_tree();
            paths.iter_mut().for_each(|row| row.stats.max_ns = 0);
            Phase { name: self.name.clone(), stats, paths }
        })
    }
}

pub struct Phases(Vec<PhaseSums>);

impl Phases {
    pub const fn new() -> Self {
        Phases(Vec::new())
    }

    pub fn begin(&mut self, recorder: &Recorder, name: &str) -> PhaseId {
        let find = |name| self.0.iter().position(|phase| phase.name == name);
        let name =
            if self.0.len() < MAX_PHASES || find(name).is_some() { name } else { OTHER_PHASES };
        let id = find(name).unwrap_or(self.0.len());
        if id == self.0.len() {
            self.0.push(PhaseSums { name: name.to_owned(), ..PhaseSums::default() });
        }
        let phase = &mut self.0[id];
        phase.times += u64::from(!recorder.clock.is_paused());
        phase.guards += 1;
        if phase.guards == 1 {
            phase.began = recorder.clock.now();
            phase.ledger.open(recorder, phase.began);
        }
        PhaseId(id)
    }

    /// If that was the phase's last guard, returns its name, start and end.
    pub fn end(
        &mut self,
        recorder: &Recorder,
        PhaseId(id): PhaseId,
    ) -> Option<(&str, Cycles, Cycles)> {
        let phase = &mut self.0[id];
        phase.guards -= 1;
        (phase.guards == 0).then(|| {
            let now = recorder.clock.now();
            phase.ledger.close(recorder, now);
            phase.cycles += now.saturating_sub(phase.began);
            phase.longest = phase.longest.max(now.saturating_sub(phase.began));
            (phase.name.as_str(), phase.began, now)
        })
    }

    /// Those that are open go on from `now`, at which `ledger` has been opened.
    pub fn restart(&mut self, ledger: &Ledger, now: Cycles) {
        for phase in &mut self.0 {
            (phase.times, phase.cycles, phase.longest, phase.began) =
                (phase.guards as u64, 0, 0, now);
            phase.ledger = if phase.guards > 0 { ledger.clone() } else { Ledger::new() };
        }
    }

    pub fn open_marks(&self, now: Cycles) -> impl Iterator<Item = Mark> {
        self.0.iter().filter(|phase| phase.guards > 0).map(move |phase| phase.mark(now))
    }

    /// It leaves the tree of `rows` empty.
    pub fn collect(&self, rows: &mut Rows) -> Vec<Phase> {
        self.0.iter().filter_map(|phase| phase.collect(rows)).collect()
    }
}
