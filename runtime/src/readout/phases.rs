//! Phases: spans of the whole process, each with sums of its own.

use super::collect::collect;
use super::phase_sums::PhaseSums;
use super::reading::{ByNode, Reader, Reading};
use super::rows::Rows;
use super::samples::{PhaseSets, Unnamed};
use super::touched::{Asker, Touched};
use crate::profile::{Mark, MarkKind, Phase, Spread, Stats};
use crate::region::Recorder;
use crate::tree::Cycles;
use std::borrow::Cow;
use std::collections::BTreeMap;

/// Later names share one phase.
const MAX_PHASES: usize = 1000;
const OTHER_PHASES: &str = "(other phases)";
/// Of all phases together: the nodes that they keep, and their rows in a profile. A phase that would
/// pass either has its figures by site, unless it is small.
const MAX_NODES: usize = 200_000;
const MAX_ROWS: usize = 100_000;
const ALWAYS_KEPT: usize = 32;

#[derive(Clone, Copy)]
pub struct PhaseId(usize);

/// Whether the calls that are open when a phase begins are calls of the phase. Their time always is.
#[derive(Clone, Copy, PartialEq)]
pub enum OpenCalls {
    Count,
    #[cfg(feature = "mpi")]
    AreEarlier,
}

#[derive(Default)]
struct OnePhase {
    name: String,
    /// How many guards hold it open. A phase inside itself is timed once.
    guards: usize,
    times: u64,
    /// Of the times that have ended.
    cycles: Cycles,
    longest: Cycles,
    began: Cycles,
    /// Up to the latest start or end of any phase.
    sums: PhaseSums,
}

impl OnePhase {
    /// The present time that it is open, with its times in cycles.
    fn mark(&self, now: Cycles) -> Mark {
        let (name, duration_ns) = (self.name.clone(), now.saturating_sub(self.began));
        Mark { kind: MarkKind::Phase, name, start_ns: self.began, duration_ns }
    }

    /// `recent` has what has happened since the latest start or end of a phase.
    fn collect(
        &self,
        rows: &mut Rows,
        recent: &PhaseSums,
        rows_left: &mut usize,
        place_samples: impl FnOnce(&mut Rows, bool),
    ) -> Option<Phase> {
        let open = if self.guards > 0 { rows.now.saturating_sub(self.began) } else { 0 };
        (self.times > 0 || self.cycles + open > 0).then(|| {
            let mut sums = Cow::Borrowed(&self.sums);
            (self.guards > 0).then(|| sums.to_mut().absorb(recent));
            if sums.paths() > ALWAYS_KEPT.max(*rows_left) {
                sums.to_mut().fold();
            }
            *rows_left = rows_left.saturating_sub(sums.paths());
            rows.has_folded_a_phase |= sums.is_by_site();
            collect(rows, &|number, lane| {
                let mut ledger = sums.ledger(number, lane);
                (self.guards > 0).then(|| ledger.add_unbooked(lane));
                ledger
            });
            sums.add_site_rows(rows);
            place_samples(rows, !sums.is_by_site());
            let (ns, max_ns) = (rows.ns(self.cycles + open), rows.ns(self.longest.max(open)));
            let (calls, wall) = (self.times.into(), Spread::of(rows.rank, ns));
            let stats = Stats { calls, total_ns: ns.into(), max_ns, wall, ..Stats::default() };
            // Nodes know only their longest call of the whole run.
            let mut paths = rows.take_tree();
            paths.iter_mut().for_each(|row| row.stats.max_ns = 0);
            Phase { name: self.name.clone(), stats, paths, lines: None }
        })
    }
}

pub struct Phases {
    all: Vec<OnePhase>,
    by_name: BTreeMap<String, usize>,
    open: Vec<usize>,
    /// How many nodes the phases that are not open keep.
    closed_nodes: usize,
    /// The nodes as they were at the latest start or end of a phase.
    read: ByNode<Reading>,
    pub sets: PhaseSets,
}

impl Phases {
    pub const fn new() -> Self {
        Phases {
            all: Vec::new(),
            by_name: BTreeMap::new(),
            open: Vec::new(),
            closed_nodes: 0,
            read: ByNode::new(),
            sets: PhaseSets::new(),
        }
    }

    fn id_for(&mut self, name: &str) -> usize {
        if let Some(&id) = self.by_name.get(name) {
            return id;
        }
        let name = if self.all.len() < MAX_PHASES { name } else { OTHER_PHASES };
        *self.by_name.entry(name.to_owned()).or_insert_with(|| {
            self.all.push(OnePhase { name: name.to_owned(), ..OnePhase::default() });
            self.all.len() - 1
        })
    }

    /// Gives the open phases what has happened up to `now`, when another may be `beginning`.
    fn advance(
        &mut self,
        recorder: &Recorder,
        touched: &mut Touched,
        now: Cycles,
        beginning: Option<usize>,
    ) {
        let (share, Phases { all, open, read, .. }) = (self.share(), self);
        // The nodes are summed once, however many phases are open. A single one does that itself.
        let mut recent = match open[..] {
            [only] => std::mem::take(&mut all[only].sums),
            _ => PhaseSums::default(),
        };
        touched.read(recorder, now, Asker::Phases, |lane, live| {
            read.at(lane, live.node.index).advance_to(live, |more| {
                if !open.is_empty() {
                    recent.add(lane, live, more);
                    recent.fold_beyond(share);
                }
            });
            beginning
                .filter(|_| live.is_open)
                .inspect(|&id| all[id].sums.add_open_call(lane, live));
        });
        if let [only] = open[..] {
            return all[only].sums = recent;
        }
        for &id in &*open {
            all[id].sums.absorb(&recent);
            all[id].sums.fold_beyond(share);
        }
    }

    /// How many nodes each open phase may keep.
    fn share(&self) -> usize {
        (MAX_NODES.saturating_sub(self.closed_nodes) / self.open.len().max(1)).max(ALWAYS_KEPT)
    }

    /// Taking a profile changes nothing, so this leaves the notes of changes where they are.
    fn recent(&self, rows: &Rows) -> PhaseSums {
        let (mut sums, share) = (PhaseSums::default(), self.share());
        for (number, lane) in rows.recorder.lanes().enumerate().filter(|_| !self.open.is_empty()) {
            let reader = Reader::new(lane, rows.now);
            for live in lane.tree.nodes().map(|node| reader.read(node)) {
                let mut earlier =
                    self.read.get(number, live.node.index).cloned().unwrap_or_default();
                earlier.advance_to(&live, |more| sums.add(number, &live, more));
                sums.fold_beyond(share);
            }
        }
        sums
    }

    pub fn begin(
        &mut self,
        recorder: &Recorder,
        touched: &mut Touched,
        name: &str,
        open_calls: OpenCalls,
    ) -> PhaseId {
        let id = self.id_for(name);
        let phase = &mut self.all[id];
        phase.times += u64::from(!recorder.clock.is_paused());
        phase.guards += 1;
        if phase.guards == 1 {
            let now = recorder.clock.now();
            (phase.began, self.closed_nodes) = (now, self.closed_nodes - phase.sums.nodes());
            self.advance(recorder, touched, now, (open_calls == OpenCalls::Count).then_some(id));
            self.open.push(id);
            self.sets.announce(&recorder.sampler, &self.open);
        }
        PhaseId(id)
    }

    /// If that was the phase's last guard, returns its name, start and end.
    pub fn end(
        &mut self,
        recorder: &Recorder,
        touched: &mut Touched,
        PhaseId(id): PhaseId,
    ) -> Option<(&str, Cycles, Cycles)> {
        // A forked child may have its parent's guard, and not its phases.
        let guards = &mut self.all.get_mut(id)?.guards;
        *guards = guards.checked_sub(1)?;
        (*guards == 0).then(|| {
            let now = recorder.clock.now();
            self.advance(recorder, touched, now, None);
            self.open.retain(|&open| open != id);
            self.sets.announce(&recorder.sampler, &self.open);
            let phase = &mut self.all[id];
            self.closed_nodes += phase.sums.nodes();
            phase.cycles += now.saturating_sub(phase.began);
            phase.longest = phase.longest.max(now.saturating_sub(phase.began));
            (phase.name.as_str(), phase.began, now)
        })
    }

    /// Those that are open go on from `now`.
    pub fn restart(&mut self, recorder: &Recorder, touched: &mut Touched, now: Cycles) {
        for phase in &mut self.all {
            (phase.times, phase.cycles, phase.longest, phase.began) =
                (phase.guards as u64, 0, 0, now);
            phase.sums = PhaseSums::default();
        }
        self.closed_nodes = 0;
        // After the first of these, only the open calls are left to read.
        for id in std::mem::take(&mut self.open) {
            self.advance(recorder, touched, now, Some(id));
            self.open.push(id);
        }
    }

    pub fn forget_nodes(&mut self) {
        self.read = ByNode::new();
    }

    pub fn open_marks(&self, now: Cycles) -> impl Iterator<Item = Mark> {
        self.open.iter().map(move |&id| self.all[id].mark(now))
    }

    /// It leaves the tree of `rows` empty.
    pub fn collect(&self, rows: &mut Rows, samples: &mut Option<Unnamed>) -> Vec<Phase> {
        let (recent, mut rows_left) = (self.recent(rows), MAX_ROWS);
        let collect = |(id, phase): (usize, &OnePhase)| {
            phase.collect(rows, &recent, &mut rows_left, |rows, has_paths| {
                samples.iter_mut().for_each(|samples| samples.place(rows, Some(id), has_paths))
            })
        };
        self.all.iter().enumerate().filter_map(collect).collect()
    }
}
