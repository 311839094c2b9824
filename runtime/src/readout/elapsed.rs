//! Turns threads' times into elapsed time.
//!
//! Time inside a fork's jobs counts by its share of the fork: if jobs of 8 s in all took 2 s, then
//! each second in them is a quarter of an elapsed one. So rows add up, and idle threads change
//! nothing. Time in no known fork counts as it is, and of several threads the busiest counts.

use crate::profile::RowId;
use crate::sorting::Sorting;
use crate::tree::Node;
use rustc_hash::FxHashMap;

/// How a node's time relates to other threads'.
#[derive(Clone, Copy, PartialEq)]
pub enum Basis {
    Thread,
    /// It is in a job that we did not see.
    Guess,
    /// It is in a job of the fork with this path.
    Fork(u64),
}

impl Basis {
    /// For an anchor or a job.
    pub fn of(node: &'static Node) -> Basis {
        match node.lineage().find(|place| place.is_fork()) {
            _ if node.is_guess() => Basis::Guess,
            Some(fork) => Basis::Fork(fork.path),
            None => Basis::Thread,
        }
    }
}

/// A sum for the present lane, and the most that any lane has had.
#[derive(Clone, Copy, Default)]
struct Busiest {
    here: u64,
    most: u64,
}

/// The times of one row or fork, from all lanes.
#[derive(Clone, Default)]
pub struct Times {
    lane: usize,
    sum: u64,
    /// Of all its time, of that on basis `Thread`, and of that on basis `Guess`.
    busiest: [Busiest; 3],
    /// By the fork's path. Nearly all rows are in one fork at most, which takes no allocation.
    in_first_fork: Option<(u64, u64)>,
    in_later_forks: Vec<(u64, u64)>,
}

impl Times {
    /// Lanes come in order.
    pub fn add(&mut self, lane: usize, basis: Basis, ns: u64) {
        let is_new_lane = std::mem::replace(&mut self.lane, lane) != lane;
        for (busiest, counts) in
            self.busiest.iter_mut().zip([true, basis == Basis::Thread, basis == Basis::Guess])
        {
            busiest.here = if is_new_lane { 0 } else { busiest.here } + if counts { ns } else { 0 };
            busiest.most = busiest.most.max(busiest.here);
        }
        self.sum += ns;
        match (basis, &mut self.in_first_fork) {
            (Basis::Fork(fork), Some((first, sum))) if fork == *first => *sum += ns,
            (Basis::Fork(fork), None) => self.in_first_fork = Some((fork, ns)),
            (Basis::Fork(fork), _) => self.in_later_forks.push((fork, ns)),
            _ => {}
        }
    }

    pub fn sum(&self) -> u64 {
        self.sum
    }

    pub fn most_in_a_lane(&self) -> u64 {
        self.busiest[0].most
    }
}

#[derive(Default)]
pub struct ForkTimes {
    pub row: Option<RowId>,
    pub line: u32,
    pub depth: u32,
    pub calls: u64,
    /// Of the wait, or while any job was running.
    pub length: Times,
    pub jobs: u64,
    /// The lengths of those, with their own waits.
    pub jobs_ns: u64,
    /// The time really spent in them, and in the forks inside.
    pub busy_ns: u64,
    /// Elapsed time for each unit of time in a job.
    scale: Option<f64>,
}

/// By the fork's path.
#[derive(Default)]
pub struct Forks(FxHashMap<u64, ForkTimes>);

impl Forks {
    pub fn at(&mut self, path: u64) -> &mut ForkTimes {
        self.0.entry(path).or_default()
    }

    pub fn all(&self) -> impl Iterator<Item = &ForkTimes> {
        self.0.values()
    }

    /// When all lanes have been added.
    pub fn finish(&mut self) {
        let mut paths: Vec<u64> = self.0.keys().copied().collect();
        paths.order_by_key(|path| self.0[path].depth);
        let outer =
            |forks: &Forks, path| forks.0[&path].length.in_first_fork.map(|(outer, _)| outer);
        for &path in &paths {
            let (fork, outer_scale) =
                (&self.0[&path], outer(self, path).map_or(1.0, |outer| self.scale(outer)));
            // Jobs that are shorter than the wait for them do not grow to fill it.
            let scale = (self.elapsed(&fork.length) as f64 / fork.jobs_ns as f64).min(outer_scale);
            self.at(path).scale = (fork.length.sum > 0).then_some(scale);
        }
        for &path in paths.iter().rev() {
            let busy_ns = self.0[&path].busy_ns;
            outer(self, path).inspect(|&outer| self.at(outer).busy_ns += busy_ns);
        }
    }

    fn scale(&self, path: u64) -> f64 {
        self.0.get(&path).and_then(|fork| fork.scale).unwrap_or(1.0)
    }

    pub fn elapsed(&self, times: &Times) -> u64 {
        let in_forks: f64 = times
            .in_first_fork
            .iter()
            .chain(&times.in_later_forks)
            .map(|&(fork, ns)| ns as f64 * self.scale(fork))
            .sum();
        (times.busiest[1].most + in_forks.round() as u64).max(times.busiest[2].most)
    }
}
