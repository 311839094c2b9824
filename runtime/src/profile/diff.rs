//! Compares the runs of two versions, path by path.

use super::stats::Stats;
use super::tree::{Key, RowId, TreeBuilder};
use super::whole::Profile;
use crate::sorting::Sorting;
use std::collections::BTreeMap;
use std::f64::consts::FRAC_1_SQRT_2;
use std::mem::take;

/// To fail a gate, a path must add this part of the whole run, and this much time.
const SMALLEST_PART: f64 = 0.01;
const SMALLEST_NS: f64 = 2e6;

/// One quantity over one side's runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample {
    runs: f64,
    sum: f64,
    squares: f64,
    errors: f64,
}

impl Sample {
    fn add(&mut self, value: f64, error: f64) {
        self.sum += value;
        self.squares += value * value;
        self.errors += error;
    }

    pub fn mean(&self) -> f64 {
        self.sum / self.runs
    }

    fn variance(&self) -> Option<f64> {
        (self.runs > 1.0)
            .then(|| (self.squares - self.sum * self.mean()).max(0.0) / (self.runs - 1.0))
    }
}

/// Old and new.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pair(pub [Sample; 2]);

impl Pair {
    fn of(runs: [f64; 2]) -> Self {
        Pair(runs.map(|runs| Sample { runs, ..Sample::default() }))
    }

    pub fn elapsed(sides: &[Vec<Profile>; 2]) -> Self {
        let mut pair = Pair::of(sides.each_ref().map(|runs| runs.len() as f64));
        for (sample, runs) in pair.0.iter_mut().zip(sides) {
            runs.iter().for_each(|run| sample.add(run.wall_ns(), 0.0));
        }
        pair
    }

    pub fn change(&self) -> f64 {
        self.0[1].mean() - self.0[0].mean()
    }

    /// The change that chance and the estimates' errors could explain: about a 95% interval.
    pub fn noise(&self) -> f64 {
        let [old, new] = self.0;
        // A side with one run is taken to vary as the other does.
        let variances = [old.variance().or(new.variance()), new.variance().or(old.variance())];
        let spread = (variances[0].unwrap_or(0.0) / old.runs
            + variances[1].unwrap_or(0.0) / new.runs)
            .sqrt();
        let freedom = (old.runs + new.runs - 2.0).max(1.0);
        let student = 1.96 + 2.4 / freedom + 4.0 / freedom.powi(2);
        student * spread + old.errors / old.runs + new.errors / new.runs
    }

    pub fn is_real(&self) -> bool {
        self.change().abs() > self.noise()
    }
}

/// Times are thread time for one rank.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub path: RowId,
    pub own: Pair,
    pub total: Pair,
    pub calls: Pair,
    /// Whether it ran in any old run, and in any new one.
    pub ran: [bool; 2],
}

/// Processor time for one rank, over all paths.
pub struct FunctionChange {
    pub name: String,
    /// Without its folders, which differ from checkout to checkout.
    pub file: String,
    pub cpu: Pair,
    /// Whether any old run has a sample of it, and any new one.
    pub ran: [bool; 2],
}

/// The largest change first. There are none unless every run has samples.
fn function_changes(sides: &[Vec<Profile>; 2], empty: Pair) -> Option<Vec<FunctionChange>> {
    let mut changes = BTreeMap::new();
    for (side, profile) in
        sides.iter().enumerate().flat_map(|(side, all)| all.iter().map(move |one| (side, one)))
    {
        let (lines, ranks) = (profile.lines.as_ref()?, profile.rank_count());
        let mut sums = BTreeMap::new();
        for hot in lines.by_function() {
            // A build with no line tables has modules and no files, and C has files and no modules.
            let function = &lines.functions[hot.function];
            let place =
                if function.module.is_empty() { function.short_file() } else { &function.module };
            let (_, ns, error) =
                sums.entry((&function.name, place)).or_insert((function, 0.0, 0.0));
            (*ns, *error) = (*ns + hot.cpu_ns, *error + hot.error_ns);
        }
        for (key, (function, ns, error)) in sums {
            let (name, file) = (function.shown().into(), function.short_file().into());
            let change = changes.entry(key).or_insert(FunctionChange {
                name,
                file,
                cpu: empty,
                ran: [false; 2],
            });
            // With several runs, their spread has the error of the samples in it.
            let error = if sides[side].len() == 1 { error * FRAC_1_SQRT_2 } else { 0.0 };
            change.cpu.0[side].add(ns / ranks, error / ranks);
            change.ran[side] = true;
        }
    }
    let mut changes: Vec<FunctionChange> = changes.into_values().collect();
    changes.largest_first(|change| change.cpu.change().abs());
    Some(changes)
}

pub struct Diff {
    /// The union of all sites and paths, with no figures.
    pub union: Profile,
    pub runs: [usize; 2],
    pub wall: Pair,
    /// The largest change in self time first.
    pub changes: Vec<Change>,
    pub functions: Vec<FunctionChange>,
    pub is_partly_sampled: bool,
}

impl Diff {
    pub fn new(sides: [Vec<Profile>; 2]) -> Self {
        let runs = sides.each_ref().map(Vec::len);
        let empty = Pair::of(runs.map(|runs| runs as f64));
        let functions = function_changes(&sides, empty);
        let is_partly_sampled =
            functions.is_none() && sides.iter().flatten().any(|run| run.lines.is_some());
        let (mut union, mut tree) = (Profile::default(), TreeBuilder::default());
        let (wall, mut changes) = (Pair::elapsed(&sides), Vec::<Change>::new());
        for (side, mut profile) in sides
            .into_iter()
            .enumerate()
            .flat_map(|(side, all)| all.into_iter().map(move |one| (side, one)))
        {
            let (ranks, sites) =
                (profile.rank_count(), union.adopt_sites(take(&mut profile.sites)));
            let error = |stats: &Stats| stats.error_ns.unwrap_or(0) as f64 / ranks;
            let mut own_errors: Vec<f64> =
                profile.paths.iter().map(|row| error(&row.stats)).collect();
            for row in &profile.paths {
                row.key.parent.inspect(|&parent| own_errors[parent] += error(&row.stats));
            }
            let mut ids: Vec<RowId> = Vec::with_capacity(profile.paths.len());
            for (row, own_error) in profile.paths.into_iter().zip(own_errors) {
                let path = tree.row(Key {
                    parent: row.key.parent.map(|old| ids[old]),
                    site: sites[row.key.site],
                    ..row.key
                });
                ids.push(path);
                if path == changes.len() {
                    changes.push(Change {
                        path,
                        own: empty,
                        total: empty,
                        calls: empty,
                        ran: [false; 2],
                    });
                }
                let (change, stats) = (&mut changes[path], &row.stats);
                change.own.0[side].add(stats.self_ns as f64 / ranks, own_error);
                change.total.0[side].add(stats.total_ns as f64 / ranks, error(stats));
                change.calls.0[side].add(stats.for_averages().calls as f64 / ranks, 0.0);
                change.ran[side] = true;
            }
        }
        changes.largest_first(|each| each.own.change().abs());
        union.paths = tree.rows;
        Diff {
            union,
            runs,
            wall,
            changes,
            functions: functions.unwrap_or_default(),
            is_partly_sampled,
        }
    }

    fn exceeds(&self, pair: &Pair, limit: f64) -> bool {
        let smallest = (SMALLEST_PART * self.wall.0[0].mean()).max(SMALLEST_NS);
        pair.is_real() && pair.change() > smallest.max(limit * pair.0[0].mean())
    }

    /// `limit` is a fraction.
    pub fn run_fails(&self, limit: f64) -> bool {
        self.exceeds(&self.wall, limit)
    }

    /// Time that has only moved, to a new path or from a child to its parent, is no slow-down.
    pub fn path_fails(&self, change: &Change, limit: f64) -> bool {
        change.ran == [true; 2]
            && self.exceeds(&change.own, limit)
            && self.exceeds(&change.total, 0.0)
    }

    pub fn fails(&self, limit: f64) -> bool {
        self.run_fails(limit) || self.changes.iter().any(|change| self.path_fails(change, limit))
    }
}
