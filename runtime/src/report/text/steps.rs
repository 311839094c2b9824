//! How the main paths change from step to step.

use super::Page;
use crate::profile::{Bucket, Entry, RowId};
use crate::report::table::Column::{Left, Right};
use crate::report::table::Table;
use crate::report::units::{duration, plural};
use std::collections::HashMap;

const SPARK_WIDTH: usize = 24;

pub fn write(page: &mut Page) {
    let (buckets, steps) = (&page.profile.steps.buckets, page.profile.steps.count());
    if steps == 0 {
        return page.empty("no steps: call profiled::step() at the end of each");
    }
    let heading = plural(steps as usize, "step");
    let columns =
        [Left(&heading), Right("per step"), Left("time"), Right("last/first"), Left("items")];
    let mut table = Table::new(&columns);
    table.row(&cells("whole step".into(), buckets, &|bucket| bucket.wall_ns as f64));

    let paths = main_paths(page);
    for &id in paths.iter().take(page.limit()) {
        let stats = &page.profile.paths[id].stats;
        let of_path = |bucket: &Bucket, field: fn(&Entry) -> u128| {
            bucket
                .entries
                .iter()
                .find(|entry| entry.path == id)
                .map_or(0.0, |entry| field(entry) as f64)
        };
        // The buckets hold thread time; this makes it elapsed time, as in the tree.
        let elapsed = stats.wall.mean_ns() / stats.total_ns.max(1) as f64;
        let mut cells = cells(page.short_path(id), buckets, &|bucket| {
            elapsed * of_path(bucket, |entry| entry.total_ns)
        });
        if stats.work.items.is_some() {
            cells.push(sparkline(&per_step(buckets, SPARK_WIDTH / 2, &|bucket| {
                of_path(bucket, |entry| entry.work.items.unwrap_or(0))
            })));
        }
        table.row(&cells);
    }
    page.gap();
    page.table(&table);
    page.more(paths.len());
}

/// The paths that took longest during the steps, without those that only pass time to one child.
fn main_paths(page: &Page) -> Vec<RowId> {
    let mut times: HashMap<RowId, f64> = HashMap::new();
    for entry in page.profile.steps.buckets.iter().flat_map(|bucket| &bucket.entries) {
        let stats = &page.profile.paths[entry.path].stats;
        *times.entry(entry.path).or_default() +=
            entry.total_ns as f64 / f64::from(stats.threads.max(1));
    }
    let time = |id: &RowId| times.get(id).copied().unwrap_or(0.0);
    let is_shell = |id: RowId| {
        page.outline.children(Some(id)).iter().any(|child| time(child) > 0.97 * time(&id))
    };
    let smallest = page.threshold(times.len()) * page.profile.wall_ns();
    let mut paths: Vec<RowId> = times
        .keys()
        .copied()
        .filter(|id| time(id) >= smallest && !(page.brief && is_shell(*id)))
        .collect();
    // The shallow ones first: they are the ones that people ask about.
    paths.sort_by(|a, b| {
        (page.outline.depth[*a].cmp(&page.outline.depth[*b]))
            .then(time(b).total_cmp(&time(a)))
            .then(a.cmp(b))
    });
    paths
}

fn cells(name: String, buckets: &[Bucket], ns: &dyn Fn(&Bucket) -> f64) -> Vec<String> {
    let trend = match per_step(buckets, 4, ns)[..] {
        [first, .., last] if first > 0.0 => format!("{:.2}×", last / first),
        _ => String::new(),
    };
    vec![
        name,
        duration(per_step(buckets, 1, ns)[0]),
        sparkline(&per_step(buckets, SPARK_WIDTH, ns)),
        trend,
    ]
}

/// The mean of `value` for one step, in each of up to `parts` parts of the run.
fn per_step(buckets: &[Bucket], parts: usize, value: &dyn Fn(&Bucket) -> f64) -> Vec<f64> {
    let parts = parts.min(buckets.len());
    let mean = |part: usize| {
        let part = &buckets[part * buckets.len() / parts..(part + 1) * buckets.len() / parts];
        part.iter().map(value).sum::<f64>()
            / part.iter().map(|bucket| bucket.steps as f64).sum::<f64>().max(1.0)
    };
    (0..parts).map(mean).collect()
}

/// From zero, so that noise does not look like a trend.
fn sparkline(values: &[f64]) -> String {
    let most = values.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    values
        .iter()
        .map(|value| {
            ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][((value / most * 7.0).round() as usize).min(7)]
        })
        .collect()
}
