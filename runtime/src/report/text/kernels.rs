//! The kernels and copies, whatever paths launched them.

use super::page::Page;
use crate::profile::flat::{Line, kernels};
use crate::report::table::Column::{Bar, Left, Right};
use crate::report::table::Table;
use crate::report::units::{bar, count, duration, fraction, percent, rates};

pub fn write(page: &mut Page) {
    let all = kernels(&page.lines, &page.profile.sites);
    match all.is_empty() {
        true => page.empty("no kernels were traced: run with PROFILED_DEVICE=kernels"),
        false => write_table(page, &all, page.profile.wall_ns()),
    }
}

/// Shares are of the elapsed time, so they show how much of it the device was idle.
pub fn write_table(page: &mut Page, kernels: &[Line], wall_ns: f64) {
    let ranks = page.profile.rank_count();
    let mut table = Table::new(&[
        Left("kernel or copy"),
        Right("calls"),
        Right("device"),
        Right("share"),
        Bar,
        Right("average"),
        Right("longest"),
        Left("rate"),
    ]);
    for line in kernels.iter().take(page.limit()) {
        let share = fraction(line.device_ns / ranks, wall_ns);
        table.row(&[
            page.profile.sites[line.site].name.clone(),
            count(line.scaled_calls / ranks),
            duration(line.device_ns / ranks),
            percent(share),
            bar(share),
            duration(line.device_ns / line.calls.max(1.0)),
            duration(line.max_ns as f64),
            rates(line.copied(), None, line.device_ns).concat(),
        ]);
    }
    page.gap();
    page.table(&table);
    page.more(kernels.len());
}
