//! The flat table, for the run and for each phase.

use super::page::{Page, time};
use crate::profile::Kind;
use crate::profile::flat::{Line, flatten};
use crate::profile::outline::{Order, Outline};
use crate::report::table::{Column, Style, Table};
use crate::report::units::{bar, count, duration, fraction, percent, plural, rates};
use crate::sorting::Sorting;

pub fn write(page: &mut Page) {
    page.gap();
    let what = if page.is_threaded() { "thread time, summed over threads" } else { "time" };
    page.line(Style::Heading, &format!("flat: {what}, with recursion counted once"));
    page.table(&table(page, &page.lines, page.profile.wall_ns()));
}

pub fn write_phases(page: &mut Page) {
    let phases = &page.profile.phases;
    if phases.is_empty() {
        return page.empty("no phases: mark one with phase!(\"name\")");
    }
    for phase in phases.iter().take(page.limit()) {
        let wall = phase.stats.wall.mean_ns();
        let times = plural(phase.stats.calls_per_rank() as usize, "time");
        let share = percent(fraction(wall, page.profile.wall_ns()));
        page.gap();
        page.line(
            Style::Heading,
            &format!("phase {} · {} · {share} · {times}", phase.name, duration(wall)),
        );
        if !phase.paths.is_empty() {
            page.table(&table(page, &flatten(&Outline::new(&phase.paths, Order::Total)), wall));
        }
    }
    page.more(phases.len());
}

fn table(page: &Page, lines: &[Line], wall_ns: f64) -> Table<'static> {
    use Column::{Bar, Left, Right};
    let mut lines: Vec<&Line> =
        lines.iter().filter(|line| page.profile.sites[line.site].kind != Kind::Thread).collect();
    match page.options.order {
        Some(Order::Total) => lines.largest_first(|each| each.inclusive_ns),
        Some(Order::Calls) => lines.largest_first(|each| each.calls),
        Some(Order::FirstCall) => lines.order_by_key(|line| line.site),
        Some(Order::OwnTime) | None => {}
    }
    let ranks = page.profile.rank_count();
    let whole = lines.iter().map(|line| line.self_ns).sum::<f64>().max(wall_ns * ranks);
    let (smallest, length) = (page.threshold(lines.len()) * whole, lines.len());
    let mut rest_ns: f64 = lines.iter().map(|line| line.self_ns).sum();
    lines.retain(|line| line.inclusive_ns >= smallest);
    lines.truncate(page.limit());

    let columns = [
        Left("site"),
        Right("calls"),
        Right("self"),
        Right("share"),
        Bar,
        Right("inclusive"),
        Right("share"),
        Right("longest"),
        Left("rate"),
    ];
    let mut table = Table::new(&columns);
    for line in &lines {
        rest_ns -= line.self_ns;
        table.row(&[
            page.names.site(line.site).to_owned(),
            count(line.scaled_calls / ranks),
            time(line.self_ns / ranks, line.self_estimated),
            percent(fraction(line.self_ns, whole)),
            bar(fraction(line.self_ns, whole)),
            time(line.inclusive_ns / ranks, line.estimated),
            percent(fraction(line.inclusive_ns, whole)),
            if line.max_ns > 0 { duration(line.max_ns as f64) } else { String::new() },
            rates(line.work, line.unit.as_deref(), line.working_ns).join(", "),
        ]);
    }
    if lines.len() < length {
        let (name, rest_ns) =
            (format!("{} more", count((length - lines.len()) as f64)), rest_ns.max(0.0));
        table.styled_row(
            Style::Faint,
            "",
            &[name, String::new(), duration(rest_ns / ranks), percent(fraction(rest_ns, whole))],
        );
    }
    table
}
