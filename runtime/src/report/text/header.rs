//! What a reader must know before the tables, and where the threads stopped.

use super::page::Page;
use crate::profile::flat::Line;
use crate::profile::{ClockKind, Profile, Rank, RowId, Stop};
use crate::report::cost;
use crate::report::table::{Column, Style, Table, shorten};
use crate::report::trace;
use crate::report::units::{count, duration, percent, plural};
use crate::sorting::{Sorting, combine_by_key};

/// Above this, the profiler's cost is the first thing that the report says.
const HIGH_COST: f64 = 0.05;
/// In a shorter run the cost is too small to matter, and too small to estimate.
const SHORTEST_RUN_NS: f64 = 5e6;
/// A wait for processors is worth a line from this part of the run, and this much time.
const LONG_WAIT: f64 = 0.15;
const LONG_WAIT_NS: f64 = 5e7;

pub fn write(page: &mut Page) {
    let (profile, (parts, warnings)) = (page.profile, summary(page.profile, &page.lines));
    let cost = cost::total_share(profile, &page.lines);
    if cost > HIGH_COST && profile.wall_ns() > SHORTEST_RUN_NS {
        write_cost(page, cost);
    }
    page.line(Style::Heading, &parts.join(" · "));
    if !profile.run.meta.is_empty() {
        let facts: Vec<String> =
            profile.run.meta.iter().map(|(key, value)| format!("{key}={value}")).collect();
        page.line(Style::Plain, &shorten(&facts.join(" · "), 400));
    }
    for warning in warnings.iter().filter(|warning| !page.options.said.contains(warning)).take(12) {
        page.line(Style::Warning, warning);
    }
}

/// The parts of the first line, and the warnings.
pub fn summary(profile: &Profile, lines: &[Line]) -> (Vec<String>, Vec<String>) {
    let (run, cost) = (&profile.run, cost::total_share(profile, lines));
    let mut parts = vec![shorten(&run.program, 30), duration(profile.wall_ns())];
    let threads = plural(
        profile.ranks.iter().map(|rank| rank.threads.max(1) as usize).max().unwrap_or(1),
        "thread",
    );
    parts.push(match &profile.ranks[..] {
        [one] if run.job_size > 1 => format!("rank {} of {} · {threads}", one.rank, run.job_size),
        [one] if one.rank > 0 => format!("rank {} · {threads}", one.rank),
        [_] => threads,
        all if all.len() < run.job_size as usize => {
            format!("{} of {} ranks × {threads}", all.len(), run.job_size)
        }
        all => format!("{} × {threads}", plural(all.len(), "rank")),
    });
    parts.extend(run.device.clone());
    if profile.ranks.iter().any(|rank| rank.clock == Some(ClockKind::System)) {
        parts.push("system clock".into());
    }
    parts.push(match cost {
        ..0.0005 => "profiler's cost under 0.1%".into(),
        HIGH_COST.. if !cost::costly_sites(profile, lines).is_empty() => {
            format!("profiler's cost at least {}", percent(cost))
        }
        _ => format!("profiler's cost about {}", percent(cost)),
    });

    let ended =
        profile.ranks.iter().filter_map(|rank| Some((rank.ending.as_ref()?, vec![rank.rank])));
    let mut endings: Vec<(&String, Vec<u32>)> = ended.collect();
    combine_by_key(
        &mut endings,
        |&(ending, _)| ending,
        |first, later| first.1.append(&mut later.1),
    );
    // The rank that has crashed takes the others with it.
    endings.order_by_key(|(_, ranks)| ranks.len());
    let who = |ranks: &[u32]| {
        if profile.ranks.len() > 1 { list_ranks(ranks) + ": " } else { String::new() }
    };
    let mut warnings: Vec<String> =
        endings.into_iter().map(|(ending, ranks)| who(&ranks) + ending).collect();
    if (2..run.job_size as usize).contains(&profile.ranks.len()) {
        let is_missing = |rank: &u32| profile.rank(*rank).is_none();
        let missing: Vec<u32> = (0..run.job_size).filter(is_missing).take(9).collect();
        warnings.push(match run.job_size as usize - profile.ranks.len() {
            many @ 9.. => format!("there is no profile of {many} ranks from {}", missing[0]),
            _ => format!("there is no profile of {}", list_ranks(&missing)),
        });
    }
    warnings
        .extend(run.incomparable.iter().map(|why| format!("{why}, so no rank is named as slow")));
    if run.debug {
        warnings.push(
            "this is a debug build: build with --release for times that mean something".into(),
        );
    }
    warnings.extend(shortage(profile));
    warnings.extend(run.warnings.iter().cloned());
    warnings.extend(trace::left_out(profile).map(|what| format!("the timeline leaves out {what}")));
    (parts, warnings)
}

/// Says so if the threads of any rank have waited long for a processor.
fn shortage(profile: &Profile) -> Option<String> {
    let times = profile
        .ranks
        .iter()
        .filter_map(|rank| Some((rank, rank.ran_ns? as f64, rank.waited_ns? as f64)));
    let is_short = |&(rank, ran, waited): &(&Rank, f64, f64)| {
        waited > LONG_WAIT_NS.max(LONG_WAIT * ran.max(rank.wall_ns as f64))
    };
    let short: Vec<_> = times.filter(is_short).collect();
    let &(worst, ran, waited) = short.iter().max_by(|a, b| a.2.total_cmp(&b.2))?;
    let whose = match (profile.ranks.len(), short.len()) {
        (1, _) => ": threads".into(),
        (_, 1) => format!(": rank {}", worst.rank),
        (_, count) => format!(" on {count} ranks: rank {}", worst.rank),
    };
    let [ran, waited] = [ran, waited].map(duration);
    Some(format!(
        "short of processors{whose} ran for {ran} and waited {waited} for one, so times are too long"
    ))
}

fn write_cost(page: &mut Page, cost: f64) {
    let costly = cost::costly_sites(page.profile, &page.lines);
    let (bound, stated) = (if costly.is_empty() { "about" } else { "at least" }, percent(cost));
    page.line(
        Style::Warning,
        &format!("the profiler's cost is {bound} {stated} of this run, so its times are distorted"),
    );
    if !costly.is_empty() {
        page.line(
            Style::Plain,
            "it may be many times that, since a region in an inner loop also stops optimisations",
        );
    }
    let beside = cost::share_beside_sites(page.profile);
    if beside > cost / 4.0 {
        let samples =
            if page.profile.lines.is_some() { "samples (see PROFILED_SAMPLES), " } else { "" };
        let what =
            format!("{samples}steps, phases, snapshots, contexts and the first calls of paths");
        page.line(Style::Plain, &format!("{} of the run went to {what}", percent(beside)));
    }
    let columns = ["calls", "mean", "cost"].map(Column::Right);
    let mut table = Table::new(
        &[&[Column::Left("too hot to time")], &columns[..], &[Column::Left("")]].concat(),
    );
    for costly in costly.iter().take(8) {
        let site = &page.profile.sites[costly.site];
        let (name, place) =
            (page.names.site(costly.site).to_owned(), format!("{}:{}", site.file, site.line));
        table.row(&[
            name,
            count(costly.calls),
            duration(costly.mean_ns),
            percent(costly.share),
            place,
        ]);
    }
    if !costly.is_empty() {
        page.table(&table);
        let which = if costly.len() > 8 {
            format!("these and {} more", costly.len() - 8)
        } else {
            "these".into()
        };
        page.line(
            Style::Plain,
            &format!("take the attribute off {which}: `profiled prune RUN.json` does it, and `cargo profiled` leaves out its own next time"),
        );
    }
    page.gap();
}

fn list_ranks(ranks: &[u32]) -> String {
    match ranks {
        [one] => format!("rank {one}"),
        [first, ..] if ranks.len() > 8 => format!("{} ranks from {first}", ranks.len()),
        _ => format!("ranks {}", ranks.iter().map(u32::to_string).collect::<Vec<_>>().join(" ")),
    }
}

/// In the order in which they are shown.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum State {
    Crashed,
    Panicked,
    Open,
}

fn place(stop: &Stop) -> (State, RowId, &str) {
    let state = match stop {
        Stop { crashed: Some(true), .. } => State::Crashed,
        Stop { panicked: true, .. } => State::Panicked,
        _ => State::Open,
    };
    (state, stop.path, &stop.thread)
}

pub fn write_stops(page: &mut Page) {
    // Threads that stopped in one place share a line, with the longest of their times.
    let mut all: Vec<(u32, &Stop)> = page
        .profile
        .ranks
        .iter()
        .flat_map(|rank| rank.stops.iter().map(|stop| (rank.rank, stop)))
        .collect();
    all.order_by_key(|&(_, stop)| place(stop));
    let places: Vec<&[(u32, &Stop)]> = all.chunk_by(|a, b| place(a.1) == place(b.1)).collect();
    if !places.is_empty() {
        page.gap();
    }
    page.brief = false;
    for stops in places.iter().take(page.limit()) {
        let (state, path, thread) = place(stops[0].1);
        let mut ranks: Vec<u32> = stops.iter().map(|&(rank, _)| rank).collect();
        ranks.dedup();
        let who =
            if page.profile.ranks.len() > 1 { list_ranks(&ranks) + ", " } else { String::new() };
        let several = if stops.len() > ranks.len() {
            format!(" ({} threads)", stops.len())
        } else {
            String::new()
        };
        let longest =
            duration(stops.iter().map(|(_, stop)| stop.open_ns).max().unwrap_or(0) as f64);
        let what = match state {
            State::Crashed => format!("crashed, after {longest}"),
            State::Panicked => "panicked".to_owned(),
            State::Open => format!("still open, for {longest}"),
        };
        page.line(Style::Warning, &format!("{who}{thread}{several}: {what}: {}", page.path(path)));
    }
    page.more(places.len());
}
