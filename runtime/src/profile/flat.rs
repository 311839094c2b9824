//! One line for each site, whatever its paths and labels.

use super::outline::Outline;
use super::stats::{RankSet, Work};
use super::tree::SiteId;
use crate::sorting::Sorting;

/// Times are thread time, summed over threads and ranks.
#[derive(Clone, Debug, Default)]
pub struct Line {
    pub site: SiteId,
    pub calls: f64,
    /// Like the times, it is scaled in a merge of jobs of several sizes, for dividing by the ranks.
    pub scaled_calls: f64,
    pub self_ns: f64,
    /// The self time of everything at or under the site, so recursion is counted once.
    pub inclusive_ns: f64,
    pub max_ns: u64,
    pub estimated: bool,
    pub self_estimated: bool,
    /// What recording it added to the elapsed time, summed over ranks.
    pub cost_ns: f64,
    /// The same in processor time.
    pub thread_cost_ns: f64,
    pub work: Work,
    pub unit: Option<String>,
    /// The elapsed time of that work, on the ranks that did it.
    pub working_ns: f64,
    workers: RankSet,
    pub message_bytes: Option<f64>,
}

/// The sites that ran, by falling self time.
pub fn flatten(outline: &Outline) -> Vec<Line> {
    let rows = outline.rows;
    let (inclusive, working) =
        (outline.inclusive(|stats| stats.for_averages().self_ns as f64), outline.working_ns());
    let mut lines: Vec<Option<Line>> =
        vec![None; rows.iter().map(|row| row.key.site + 1).max().unwrap_or(0)];
    for (id, row) in rows.iter().enumerate() {
        let (site, stats, ranks) =
            (row.key.site, &row.stats, f64::from(row.stats.wall.ranks.max(1)));
        let line = lines[site].get_or_insert_with(|| Line { site, ..Line::default() });
        line.calls += stats.calls as f64;
        line.scaled_calls += stats.for_averages().calls as f64;
        line.self_ns += stats.for_averages().self_ns as f64;
        line.max_ns = line.max_ns.max(stats.max_ns);
        line.cost_ns += stats.cost_ns as f64 * ranks / f64::from(stats.threads.max(1));
        line.thread_cost_ns += stats.cost_ns as f64;
        line.estimated |= stats.error_ns.is_some();
        line.self_estimated |= self_is_estimated(outline, id);
        if outline.outer_call[id].is_none() {
            line.inclusive_ns += inclusive[id];
        }
        if stats.work.is_declared() {
            line.work.add(stats.work);
            line.working_ns += working[id] * ranks;
            line.workers.add(stats);
            line.unit = line.unit.take().or_else(|| stats.unit.clone());
        }
        if let Some(bytes) = stats.message_bytes {
            *line.message_bytes.get_or_insert(0.0) += bytes as f64;
        }
    }
    let mut lines: Vec<Line> = lines.into_iter().flatten().collect();
    lines.iter_mut().for_each(|line| line.working_ns /= line.workers.count());
    lines.largest_first(|each| each.self_ns);
    lines
}

/// Self time is an estimate if the row's time is, or a child's.
pub fn self_is_estimated(outline: &Outline, id: usize) -> bool {
    outline
        .children(Some(id))
        .iter()
        .chain([&id])
        .any(|&id| outline.rows[id].stats.error_ns.is_some())
}
