//! Takes the time that a region spent waiting for other threads out of its self time.
//!
//! A thread that runs regions under another thread's path is its guest. The host is taken to have
//! waited as long as its busiest guest worked, less what it did of the same work itself.

use crate::profile::{RowId, Sum, Tree};
use std::collections::HashMap;

/// A thread's work under one path.
pub struct Visit {
    pub row: RowId,
    /// The part of the path that the thread had open itself.
    pub below: Option<RowId>,
    pub busy_ns: u64,
    pub is_worker: bool,
}

#[derive(Clone, Copy, Default)]
struct Runs {
    by_guests: bool,
    by_workers: bool,
    /// On the thread that also ran its parent.
    at_home_ns: u64,
}

#[derive(Default)]
pub struct Waiting {
    earlier_threads: Vec<Vec<Visit>>,
    visits: Vec<Visit>,
    runs: Vec<Runs>,
}

impl Waiting {
    pub fn visit(&mut self, visit: Visit) {
        self.visits.push(visit);
    }

    pub fn ran(&mut self, row: RowId, ns: u64, as_guest: bool, on_worker: bool) {
        self.runs.resize(self.runs.len().max(row + 1), Runs::default());
        let runs = &mut self.runs[row];
        runs.by_guests |= as_guest;
        runs.by_workers |= on_worker;
        runs.at_home_ns += if as_guest { 0 } else { ns };
    }

    pub fn next_thread(&mut self) {
        self.earlier_threads.push(std::mem::take(&mut self.visits));
    }

    pub fn subtract_from(mut self, rows: &mut Tree) {
        self.runs.resize(rows.len(), Runs::default());
        let mut shared_ns = vec![0; rows.len()];
        for (row, runs) in rows.iter().zip(&self.runs).filter(|(_, runs)| runs.by_guests) {
            row.key.parent.inspect(|&parent| shared_ns[parent] += runs.at_home_ns);
        }
        let mut waits: HashMap<RowId, u64> = HashMap::new();
        for visits in &self.earlier_threads {
            let mut busy: HashMap<RowId, u64> = HashMap::new();
            for visit in visits {
                let path = std::iter::successors(Some(visit.row), |&row| rows[row].key.parent);
                // A region further up waits too, if its child on this path was a guest's.
                let mut waits_here = true;
                for row in path.take_while(|&row| Some(row) != visit.below) {
                    *busy.entry(row).or_default() += if waits_here { visit.busy_ns } else { 0 };
                    waits_here = self.runs[row].by_guests;
                }
            }
            // A thread outside the pool takes no part in a rayon loop.
            let is_worker = visits.iter().any(|visit| visit.is_worker);
            for (row, busy_ns) in busy {
                let own_part =
                    if is_worker && !self.runs[row].by_workers { 0 } else { shared_ns[row] };
                let wait = waits.entry(row).or_default();
                *wait = busy_ns.saturating_sub(own_part).max(*wait);
            }
        }
        for (row, wait) in waits {
            rows[row].stats.self_ns = rows[row].stats.self_ns.saturating_sub(Sum::from(wait));
        }
    }
}
