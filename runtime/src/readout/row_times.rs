//! The figures of a row that depend on several threads: its times, its forks, and whether a job that
//! we did not see may have strayed into it.

use super::elapsed::{Basis, Forks, Times};
use crate::profile::{ForkStats, Kind, RowId, Spread, Sum, Tree};
use crate::tree::{Node, Role};
use crate::values::Value;

#[derive(Clone, Default)]
struct OfRow {
    /// The lengths of its calls, with their waits.
    calls: Times,
    /// What is in no child and no wait, in its calls and in their jobs.
    own: Times,
    /// Of the nodes that stand in it and are not its own calls, such as its jobs. Few rows have any.
    other_cost: Option<Box<Times>>,
    /// How many lanes have run it, and the latest of them.
    lanes: u32,
    latest_lane: u32,
    has_run_in_a_pool: bool,
    is_in_doubt: bool,
    may_have_strayed: bool,
}

#[derive(Default)]
pub struct RowTimes {
    lane: usize,
    is_in_a_pool: bool,
    rows: Vec<OfRow>,
    forks: Forks,
    doubts: Vec<(&'static Node, Option<RowId>)>,
    is_all_in_doubt: bool,
}

impl RowTimes {
    pub fn begin_lane(&mut self, lane: usize, is_in_a_pool: bool) {
        (self.lane, self.is_in_a_pool) = (lane, is_in_a_pool);
    }

    fn row(&mut self, row: RowId) -> &mut OfRow {
        self.rows.resize_with(self.rows.len().max(row + 1), OfRow::default);
        &mut self.rows[row]
    }

    pub fn has_run_in_this_lane(&self, row: RowId) -> bool {
        self.rows.get(row).is_some_and(|row| row.lanes > 0 && row.latest_lane == self.lane as u32)
    }

    pub fn add_calls(&mut self, row: RowId, basis: Basis, ns: u64) {
        let is_new = !self.has_run_in_this_lane(row);
        let (lane, is_in_a_pool, row) = (self.lane, self.is_in_a_pool, self.row(row));
        (row.lanes, row.latest_lane) = (row.lanes + u32::from(is_new), lane as u32);
        row.calls.add(lane, basis, ns);
        row.has_run_in_a_pool |= is_in_a_pool;
    }

    pub fn add_own(&mut self, row: RowId, basis: Basis, ns: u64) {
        let lane = self.lane;
        self.row(row).own.add(lane, basis, ns);
        if let Basis::Fork(path) = basis {
            self.forks.at(path).busy_ns += ns;
        }
    }

    pub fn add_cost(&mut self, row: RowId, basis: Basis, ns: u64) {
        let lane = self.lane;
        if ns > 0 {
            self.row(row).other_cost.get_or_insert_default().add(lane, basis, ns);
        }
    }

    pub fn add_fork(&mut self, node: &Node, row: Option<RowId>, basis: Basis, calls: u64, ns: u64) {
        let fork = self.forks.at(node.path);
        fork.length.add(self.lane, basis, ns);
        (fork.row, fork.depth, fork.calls) = (row, node.depth.into(), fork.calls + calls);
        if let [Value::Integer(line)] = *node.labels {
            fork.line = line as u32;
        }
    }

    pub fn add_jobs(&mut self, origin: &Node, jobs: u64, ns: u64) {
        let fork = self.forks.at(origin.path);
        (fork.jobs, fork.jobs_ns) = (fork.jobs + jobs, fork.jobs_ns + ns);
    }

    /// A job that we did not see was put at `place`, while others that we saw were running. A worker
    /// that waited in one of those may have taken up such a job unnoticed.
    pub fn doubt(&mut self, place: &'static Node, row: Option<RowId>) {
        self.doubts.push((place, row.filter(|_| place.site.kind != Kind::Thread)));
    }

    /// A doubt reaches up to the outermost fork whose jobs ran side by side.
    fn spread_doubts(&mut self) {
        for (place, mut row) in std::mem::take(&mut self.doubts) {
            for node in place.lineage().filter(|node| node.is_fork()) {
                let fork = self.forks.at(node.path);
                row = if fork.jobs > fork.calls || matches!(node.role, Role::Spawn) {
                    fork.row
                } else {
                    row
                };
            }
            match row {
                Some(row) => self.row(row).is_in_doubt = true,
                None => self.is_all_in_doubt = true,
            }
        }
    }

    pub fn finish(mut self, tree: &mut Tree, rank: u32) {
        self.rows.resize_with(tree.len(), OfRow::default);
        self.spread_doubts();
        self.forks.finish();
        for (id, row) in tree.iter_mut().enumerate() {
            let is_under_doubt =
                row.key.parent.map_or(self.is_all_in_doubt, |parent| self.rows[parent].is_in_doubt);
            let has_strayed =
                row.key.parent.is_some_and(|parent| self.rows[parent].may_have_strayed);
            let (own, stats) = (&mut self.rows[id], &mut row.stats);
            own.is_in_doubt |= is_under_doubt;
            own.may_have_strayed = has_strayed || (is_under_doubt && own.has_run_in_a_pool);
            stats.inferred |= own.may_have_strayed;
            let (wall_ns, self_ns) = (self.forks.elapsed(&own.calls), Sum::from(own.own.sum()));
            (stats.total_ns, stats.self_ns, stats.threads) = (self_ns, self_ns, own.lanes);
            if stats.threads > 0 || self_ns > 0 {
                stats.wall = Spread::of(rank, wall_ns);
            }
            stats.self_wall_ns = Some(self.forks.elapsed(&own.own).min(wall_ns).into());
            stats.cost_ns +=
                own.other_cost.as_ref().map_or(0, |cost| Sum::from(self.forks.elapsed(cost)))
                    * Sum::from(stats.threads.max(1));
        }
        for id in (0..tree.len()).rev() {
            let (total_ns, calls) = (tree[id].stats.total_ns, &self.rows[id].calls);
            tree[id].stats.busiest_ns = Some(
                (total_ns * Sum::from(calls.most_in_a_lane()))
                    .checked_div(calls.sum().into())
                    .unwrap_or(total_ns),
            );
            tree[id].key.parent.inspect(|&parent| tree[parent].stats.total_ns += total_ns);
        }
        for fork in self.forks.all().filter(|fork| fork.jobs > 0) {
            let Some(row) = fork.row else { continue };
            let [calls, jobs, elapsed_ns, busy_ns] =
                [fork.calls, fork.jobs, self.forks.elapsed(&fork.length), fork.busy_ns]
                    .map(Sum::from);
            tree[row].stats.add_forks(&[ForkStats {
                line: fork.line,
                calls,
                jobs,
                elapsed_ns,
                busy_ns,
            }]);
        }
    }
}
