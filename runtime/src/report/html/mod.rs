//! `.html`: one file that makes no request. The figures are worked out here; the page draws them.

mod code;

use super::names::{Names, printable};
use super::text::{main_paths, summary};
use super::units::{amount, cpu, rates};
use crate::profile::flat::{flatten, self_is_estimated};
use crate::profile::json::{ToJson, objects, write_array};
use crate::profile::labels::groups;
use crate::profile::outline::{Order, Outline};
use crate::profile::{Kind, Measure, PathRow, Profile, RowId, Stats, TextOut, Work};
use crate::sorting::{Sorting, combine_by_key};

const SCRIPTS: [&str; 6] = [
    include_str!("shared.js"),
    include_str!("tree.js"),
    include_str!("code.js"),
    include_str!("flame.js"),
    include_str!("charts.js"),
    include_str!("page.js"),
];

const HEAT_MAP_ROWS: usize = 17;
const ROOFLINE_POINTS: usize = 24;
const SERIES: usize = 8;
const LABEL_ROWS: usize = 200;

objects! {
    /// `shared.js` describes each part. Times are in nanoseconds, for one rank.
    struct Data {
        summary: Vec<String>,
        facts: Vec<Vec<String>>,
        warnings: Vec<String>,
        wall: f64,
        places: Vec<String>,
        rows: Vec<TreeLine>,
        measures: Vec<MeasureColumn>,
        tables: Vec<Flat>,
        labels: Vec<Bar>,
        steps: Vec<u64>,
        all_steps: u64,
        series: Vec<Series>,
        heat: Vec<Series>,
        /// Operations for each byte, and GFLOP/s.
        roofline: Vec<Series>,
        ranks: Vec<String>,
        traffic: Vec<Vec<u64>>,
        code: Option<code::Code>,
    }

    /// A figure and its text for each row of the tree.
    struct MeasureColumn {
        title: String,
        values: Vec<f64>,
        texts: Vec<String>,
    }

    struct Flat {
        title: String,
        whole: f64,
        lines: Vec<FlatLine>,
    }

    struct FlatLine {
        bar: Bar,
        site: usize,
        inclusive: f64,
    }

    struct Bar {
        name: String,
        calls: f64,
        time: f64,
        rate: String,
    }

    struct Series {
        name: String,
        values: Vec<f64>,
    }
}

/// Parent (−1 at the top), name, site, calls, total, self, estimate bits, max/avg and rate.
struct TreeLine(i64, String, usize, f64, f64, f64, u8, f64, String);

/// An array, since there may be a million of them.
impl ToJson for TreeLine {
    fn write(&self, out: &mut TextOut) {
        let TreeLine(parent, name, site, calls, total, own, estimates, imbalance, rate) = self;
        let cells: [&dyn ToJson; _] =
            [parent, name, site, calls, total, own, estimates, imbalance, rate];
        write_array(cells, out);
    }
}

pub fn write(profile: &Profile, out: &mut TextOut) {
    let mut json = Vec::new();
    let mut writer = TextOut::new(&mut json);
    data(profile).write(&mut writer);
    _ = writer.finish();
    // Without a `<`, no name can end the element or open a comment in it.
    let data = String::from_utf8_lossy(&json).replace('<', "\\u003c");
    out.extend([include_str!("page.html"), "<style>\n", include_str!("page.css"), "</style>\n"]);
    out.extend(["<script type=\"application/json\" id=\"data\">", &data, "</script>\n"]);
    out.extend(["<script>\n\"use strict\";\n", &SCRIPTS.concat(), "</script>\n</html>\n"]);
}

fn data(profile: &Profile) -> Data {
    let (outline, names) = (Outline::new(&profile.paths, Order::Total), Names::new(profile));
    let run = &profile.run;
    let host = profile.ranks.first().map(|rank| rank.host.clone()).unwrap_or_default();
    let facts = [("command", run.command.join(" ")), ("date", run.date.clone()), ("host", host)];
    let facts = facts
        .iter()
        .map(|(key, value)| (*key, value))
        .chain(run.meta.iter().map(|(key, value)| (key.as_str(), value)));
    let (summary, warnings) = summary(profile, &flatten(&outline));

    let mut tables = vec![flat(profile, &names, "Flat table".into(), &outline, profile.wall_ns())];
    for phase in &profile.phases {
        let (title, outline) = (
            format!("Phase: {}", printable(&phase.name)),
            Outline::new(&phase.paths, Order::Total),
        );
        tables.push(flat(profile, &names, title, &outline, phase.stats.wall.mean_ns()));
    }
    let mut labels = Vec::new();
    for group in groups(&outline).into_iter().take(LABEL_ROWS) {
        let ranks = group.ranks.count();
        let (name, time) =
            (printable(&format!("{}={}", group.label, group.value)), group.wall_ns / ranks);
        let rates: Vec<String> =
            group.work.iter().flat_map(|(unit, work)| rates(*work, *unit, time)).collect();
        labels.push(Bar {
            name,
            calls: group.calls / ranks,
            time,
            rate: printable(&rates.join(", ")),
        });
    }
    let senders = profile.traffic().into_iter();
    Data {
        summary: summary.iter().map(|part| printable(part)).collect(),
        facts: facts.map(|(key, value)| vec![printable(key), printable(value)]).collect(),
        warnings: warnings.iter().map(|warning| printable(warning)).collect(),
        wall: profile.wall_ns(),
        places: profile
            .sites
            .iter()
            .map(|site| {
                if site.line == 0 {
                    String::new()
                } else {
                    printable(&format!("{}:{}", site.file, site.line))
                }
            })
            .collect(),
        rows: rows(profile, &names, &outline),
        measures: columns(profile),
        code: code::code(profile, &names),
        tables,
        labels,
        steps: profile.steps.settled().iter().map(|bucket| bucket.steps).collect(),
        all_steps: profile.steps.count(),
        series: series(profile, &names, &outline),
        heat: heat(profile, &names),
        roofline: roofline(&names, &outline),
        ranks: detailed_ranks(profile)
            .map(|rank| printable(&format!("{} ({})", rank.rank, rank.host)))
            .collect(),
        traffic: senders
            .map(|(from, sent)| vec![from.into(), sent.peer.into(), sent.messages, sent.bytes])
            .collect(),
    }
}

fn rows(profile: &Profile, names: &Names, outline: &Outline) -> Vec<TreeLine> {
    let row = |((id, row), working_ns): ((RowId, &PathRow), f64)| {
        let (stats, wall) = (&row.stats, row.stats.wall);
        let estimates =
            u8::from(stats.error_ns.is_some()) | u8::from(self_is_estimated(outline, id)) << 1;
        let imbalance = stats.imbalance().map_or(0.0, |(ratio, _)| (100.0 * ratio).round() / 100.0);
        let (name, calls) = (printable(&names.marked_row(profile, row)), stats.calls_per_rank());
        let rate = printable(&rates(stats.work, stats.unit.as_deref(), working_ns).join(", "));
        let parent = row.key.parent.map_or(-1, |parent| parent as i64);
        TreeLine(
            parent,
            name,
            row.key.site,
            calls,
            wall.mean_ns().round(),
            stats.self_wall_ns().round(),
            estimates,
            imbalance,
            rate,
        )
    };
    profile.paths.iter().enumerate().zip(outline.working_ns()).map(row).collect()
}

/// Those in which any row has a figure.
fn columns(profile: &Profile) -> Vec<MeasureColumn> {
    let column =
        |title: &str, figure: &dyn Fn(&Stats) -> Option<f64>, text: &dyn Fn(f64) -> String| {
            let figures = || profile.paths.iter().map(|row| figure(&row.stats));
            figures().any(|figure| figure.is_some()).then(|| MeasureColumn {
                title: title.to_owned(),
                values: figures().map(Option::unwrap_or_default).collect(),
                texts: figures().map(|figure| figure.map(text).unwrap_or_default()).collect(),
            })
        };
    let measures = Measure::ALL.into_iter().filter_map(|measure| {
        column(measure.heading()?, &|stats| stats.mean(measure), &|mean| amount(measure, mean))
    });
    column("cpu", &Stats::cpu_ns_per_rank, &cpu).into_iter().chain(measures).collect()
}

fn flat(profile: &Profile, names: &Names, title: String, outline: &Outline, wall_ns: f64) -> Flat {
    let (mut table, ranks) = (Flat { title, whole: 0.0, lines: Vec::new() }, profile.rank_count());
    for line in
        flatten(outline).into_iter().filter(|line| profile.sites[line.site].kind != Kind::Thread)
    {
        let rate = printable(&rates(line.work, line.unit.as_deref(), line.working_ns).join(", "));
        let bar = Bar {
            name: printable(names.site(line.site)),
            calls: line.scaled_calls / ranks,
            time: line.self_ns / ranks,
            rate,
        };
        table.whole += bar.time;
        table.lines.push(FlatLine { bar, site: line.site, inclusive: line.inclusive_ns / ranks });
    }
    Flat { whole: table.whole.max(wall_ns), ..table }
}

/// The whole step and the main paths, in time for one step.
fn series(profile: &Profile, names: &Names, outline: &Outline) -> Vec<Series> {
    let buckets = profile.steps.settled();
    let series = |name, ns: &dyn Fn(&crate::profile::Bucket) -> f64| Series {
        name,
        values: buckets
            .iter()
            .map(|bucket| (ns(bucket) / bucket.steps.max(1) as f64).round())
            .collect(),
    };
    let paths = main_paths(profile, outline, 0.01, true).into_iter().take(SERIES - 1);
    let paths = paths.map(|id| {
        series(printable(&names.short_path(&profile.paths, id)), &|bucket| {
            profile.elapsed_in(bucket, id)
        })
    });
    let whole =
        (!buckets.is_empty()).then(|| series("whole step".into(), &|bucket| bucket.wall_ns as f64));
    whole.into_iter().chain(paths).collect()
}

fn detailed_ranks(profile: &Profile) -> impl Iterator<Item = &crate::profile::Rank> {
    profile.ranks.iter().take_while(|rank| rank.rank < crate::profile::DETAILED_RANKS)
}

/// Self time by rank, for the paths that have the most.
fn heat(profile: &Profile, names: &Names) -> Vec<Series> {
    let mut paths: Vec<RowId> =
        (0..profile.paths.len()).filter(|_| profile.ranks.len() > 1).collect();
    paths.order_by_key(|&id| std::cmp::Reverse(profile.paths[id].stats.self_ns));
    let series = |id: RowId| {
        let detail = profile.paths[id].stats.by_rank();
        let of = |rank: u32| {
            detail
                .iter()
                .find(|figures| figures.rank == rank)
                .map_or(0.0, |figures| figures.self_ns as f64)
        };
        Series {
            name: printable(&names.short_path(&profile.paths, id)),
            values: detailed_ranks(profile).map(|rank| of(rank.rank)).collect(),
        }
    };
    paths.into_iter().take(HEAT_MAP_ROWS).map(series).collect()
}

/// A point for each site and set of labels that declares both flops and bytes, the longest first.
fn roofline(names: &Names, outline: &Outline) -> Vec<Series> {
    let rows = outline.rows.iter().zip(outline.working_ns());
    let rows = rows.filter(|(row, _)| row.stats.work.flops.and(row.stats.work.bytes).is_some());
    let mut sums: Vec<(String, (Work, f64))> =
        rows.map(|(row, ns)| (names.row(&row.key), (row.stats.work, ns))).collect();
    combine_by_key(
        &mut sums,
        |(name, _)| name.clone(),
        |(_, (work, ns)), (_, later)| {
            work.add(later.0);
            *ns += later.1;
        },
    );
    sums.largest_first(|(_, (_, ns))| *ns);
    let point = |(name, (work, ns)): (String, (Work, f64))| {
        let (flops, bytes) = (work.flops? as f64, work.bytes? as f64);
        let values = vec![flops / bytes, flops / ns];
        values
            .iter()
            .all(|value| value.is_normal())
            .then(|| Series { name: printable(&name), values })
    };
    sums.into_iter().filter_map(point).take(ROOFLINE_POINTS).collect()
}
