//! Gives the samples their rows, in the run's tree and in each phase's.

use super::rows::Rows;
use crate::profile::{Lines, Profile, RowId, Sum, Tree};
use crate::samples::{Placed, Row, Sampler, Symbols, Taken};
use crate::values::Value;
use std::collections::BTreeMap;
use std::iter::successors;
use std::time::Duration;

/// The samples of later sets count for the run alone. So do those past the other limit, on the
/// stacks of all phases together.
const MAX_SETS: usize = 10_000;
const MAX_IN_PHASES: usize = 1_000_000;

/// A number for each set of phases that has been open at once. A sample carries that, so a phase
/// costs the same however many stacks there are. 0 is the empty set.
pub struct PhaseSets(BTreeMap<Vec<usize>, u32>);

impl PhaseSets {
    pub const fn new() -> Self {
        PhaseSets(BTreeMap::new())
    }

    #[inline]
    pub fn announce(&mut self, sampler: &Sampler, open: &[usize]) {
        if sampler.is_on() {
            if !open.is_empty() && self.0.len() < MAX_SETS && !self.0.contains_key(open) {
                self.0.insert(open.to_vec(), self.0.len() as u32 + 1);
            }
            sampler.set_phases(self.0.get(open).copied().unwrap_or(0));
        }
    }
}

/// A profile whose samples have yet to be named.
#[derive(Clone, Default)]
pub struct Draft {
    pub profile: Profile,
    pub samples: Option<Unnamed>,
}

#[derive(Clone)]
pub struct Unnamed {
    taken: Taken,
    /// The stacks of each phase, by its id.
    of_phases: BTreeMap<usize, Vec<usize>>,
    /// For each phase of the profile, and last for the run.
    trees: Vec<Vec<Placed>>,
}

impl Unnamed {
    pub(super) fn read(sampler: &Sampler, sets: &PhaseSets) -> Option<Self> {
        let mut taken = sampler.read()?;
        let by_number: BTreeMap<u32, &Vec<usize>> =
            sets.0.iter().map(|(set, &number)| (number, set)).collect();
        let phases_of = |number| by_number.get(&number).into_iter().copied().flatten();
        let mut pairs = taken
            .stacks
            .iter()
            .enumerate()
            .flat_map(|(at, stack)| phases_of(stack.phases).map(move |&id| (id, at)));
        let mut of_phases = BTreeMap::<usize, Vec<usize>>::new();
        pairs
            .by_ref()
            .take(MAX_IN_PHASES)
            .for_each(|(id, at)| of_phases.entry(id).or_default().push(at));
        if pairs.next().is_some() || sets.0.len() == MAX_SETS {
            taken.notes.push("too many phases overlapped, so some of them lack samples".into());
        }
        Some(Unnamed { taken, of_phases, trees: Vec::new() })
    }

    pub(super) fn cost_ns(&self) -> u64 {
        self.taken.cost_ns
    }

    /// For the finished tree of `rows`, which is a phase's or the run's. A phase that has been folded
    /// has no paths.
    pub(super) fn place(&mut self, rows: &mut Rows, phase: Option<usize>, has_paths: bool) {
        let stacks = match phase {
            Some(id) => self.of_phases.remove(&id).unwrap_or_default(),
            None => (0..self.taken.stacks.len()).collect(),
        };
        // A place with no row, such as a thread between its regions, counts for the row above.
        let known = rows.tree.rows.len();
        let place = |stack: usize| {
            let node = self.taken.stacks[stack].place.node;
            // A row of MPI's or of a thread has no function of its own.
            let mut shown = node.lineage().filter(|node| rows.is_shown(node)).map(|node| node.site);
            let site = shown.find(|site| site.source.line > 0).unwrap_or(node.site);
            let fork_line = match (node.place().is_fork(), node.place().labels) {
                (true, &[Value::Integer(line)]) => line as u32,
                _ => 0,
            };
            let row = has_paths.then(|| rows.row_of(node)).flatten();
            let row =
                successors(row, |&row| rows.tree.rows[row].key.parent).find(|&row| row < known);
            Placed { stack, row: row.map(|id| Row { id, site, fork_line }) }
        };
        let placed: Vec<Placed> = stacks.into_iter().map(place).collect();
        rows.tree.rows.truncate(known);
        let certain = placed.iter().filter_map(|&Placed { stack, row }| {
            let stack = Some(&self.taken.stacks[stack]).filter(|stack| !stack.place.is_guess)?;
            Some((row?.id, stack.cpu_ns.into()))
        });
        has_paths.then(|| add_cpu(&mut rows.tree.rows, certain));
        self.trees.push(placed);
    }

    pub fn name(self, sampler: &Sampler, symbols: &mut Symbols, patience: Duration) -> Named {
        symbols.learn(sampler, &self.taken, patience);
        let mut all: Vec<Lines> =
            self.trees.iter().map(|tree| symbols.lines(&self.taken, tree)).collect();
        if let Some(of_run) = all.last_mut() {
            of_run.notes.extend(self.taken.notes);
            of_run.unsampled_ns = self.taken.unsampled_ns.into();
        }
        Named(all)
    }
}

pub struct Named(Vec<Lines>);

impl Named {
    /// Only a stack's names tell whether its thread works for another, so those count only now.
    pub fn add_to(self, profile: &mut Profile) {
        let phases = profile.phases.iter_mut().map(|phase| (&mut phase.paths, &mut phase.lines));
        for ((tree, place), lines) in
            phases.chain([(&mut profile.paths, &mut profile.lines)]).zip(self.0)
        {
            let inferred = || lines.spots.iter().filter(|spot| spot.inferred);
            if inferred().next().is_some() {
                add_cpu(tree, inferred().filter_map(|spot| Some((spot.path?, spot.cpu_ns))));
            }
            *place = Some(lines);
        }
    }
}

/// To those rows and all above them. Every row then has a figure.
fn add_cpu(tree: &mut Tree, times: impl Iterator<Item = (RowId, Sum)>) {
    let mut sums = vec![0; tree.len()];
    times.for_each(|(row, ns)| sums[row] += ns);
    for (id, row) in tree.iter_mut().enumerate().rev() {
        row.key.parent.inspect(|&parent| sums[parent] += sums[id]);
        *row.stats.cpu_ns.get_or_insert(0) += sums[id];
    }
}
