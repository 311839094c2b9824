//! How the main paths change from step to step.

use super::page::Page;
use crate::profile::outline::Outline;
use crate::profile::{Bucket, Profile, RowId};
use crate::report::table::Column::{Left, Right};
use crate::report::table::Table;
use crate::report::units::{duration, plural};
use crate::sorting::Sorting;

const SPARK_WIDTH: usize = 24;

pub fn write(page: &mut Page) {
    let (buckets, steps) = (page.profile.steps.settled(), page.profile.steps.count());
    if steps == 0 {
        return page.empty("no steps: call profiled::step() at the end of each");
    }
    let heading = plural(steps as usize, "step");
    let columns =
        [Left(&heading), Right("per step"), Left("time"), Right("last/first"), Left("items")];
    let mut table = Table::new(&columns);
    table.row(&cells("whole step".into(), buckets, &|bucket| bucket.wall_ns as f64));

    let paths = main_paths(
        page.profile,
        &page.outline,
        page.threshold(page.profile.paths.len()),
        page.brief,
    );
    for &id in paths.iter().take(page.limit()) {
        let mut cells =
            cells(page.short_path(id), buckets, &|bucket| page.profile.elapsed_in(bucket, id));
        if page.profile.paths[id].stats.work.items.is_some() {
            let items = |bucket: &Bucket| bucket.entry(id).work.items.unwrap_or(0) as f64;
            cells.push(sparkline(&per_step(buckets, SPARK_WIDTH / 2, &items)));
        }
        table.row(&cells);
    }
    page.gap();
    page.table(&table);
    page.more(paths.len());
}

/// The paths that took `threshold` of the run during the steps. With `briefly`, those that say
/// the same as a child or as the whole step are left out.
pub fn main_paths(
    profile: &Profile,
    outline: &Outline,
    threshold: f64,
    briefly: bool,
) -> Vec<RowId> {
    let mut times = vec![0.0; profile.paths.len()];
    for bucket in profile.steps.settled() {
        bucket
            .entries
            .iter()
            .for_each(|entry| times[entry.path] += profile.elapsed_in(bucket, entry.path));
    }
    let whole: f64 = profile.steps.settled().iter().map(|bucket| bucket.wall_ns as f64).sum();
    let is_shell = |id: RowId| {
        let mut children = outline.children(Some(id)).iter().peekable();
        children.peek().is_some()
            && (times[id] > 0.98 * whole || children.any(|&child| times[child] > 0.98 * times[id]))
    };
    let is_main = |&id: &RowId| times[id] > threshold * whole && !(briefly && is_shell(id));
    let mut paths: Vec<RowId> = (0..times.len()).filter(is_main).collect();
    // The shallow ones first: they are the ones that people ask about.
    paths.order_by(|&a, &b| {
        outline.depth[a].cmp(&outline.depth[b]).then(times[b].total_cmp(&times[a]))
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
