//! Time and rates for each value of each label.

use super::page::Page;
use crate::profile::labels::{Group, groups};
use crate::report::table::Column::{Bar, Left, Right};
use crate::report::table::Table;
use crate::report::units::{bar, count, duration, fraction, percent, rates};
use crate::sorting::Sorting;

pub fn write(page: &mut Page) {
    let groups = groups(&page.outline);
    if groups.is_empty() {
        return page.empty("no labels: give a site one with `by = level`");
    }
    let run_ns = page.profile.wall_ns();
    for of_label in groups.chunk_by(|a, b| a.label == b.label).take(page.limit()) {
        let mut shown: Vec<&Group> = of_label.iter().collect();
        if shown.len() > page.limit() {
            shown.largest_first(|each| each.wall_ns);
        }
        let columns = [
            Left("label"),
            Right("calls"),
            Right("time"),
            Right("share"),
            Bar,
            Right("thread time"),
            Left("rate"),
        ];
        let mut table = Table::new(&columns);
        for group in shown.into_iter().take(page.limit()) {
            let ranks = group.ranks.count();
            let (ns, share) = (group.wall_ns / ranks, fraction(group.wall_ns / ranks, run_ns));
            let rates: Vec<String> =
                group.work.iter().flat_map(|(unit, work)| rates(*work, *unit, ns)).collect();
            table.row(&[
                format!("{}={}", group.label, group.value),
                count(group.calls / ranks),
                duration(ns),
                percent(share),
                bar(share),
                if page.is_threaded() { duration(group.thread_ns / ranks) } else { String::new() },
                rates.join(", "),
            ]);
        }
        page.gap();
        page.table(&table);
        page.more(of_label.len());
    }
}
