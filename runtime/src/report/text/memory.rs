//! Allocations by path, and the peak.

use super::page::Page;
use crate::profile::RowId;
use crate::report::table::Column::{Left, Right};
use crate::report::table::{Style, Table};
use crate::report::units::{bytes, count};
use crate::sorting::Sorting;
use std::cmp::Reverse;

pub fn write(page: &mut Page) {
    let (profile, rows) = (page.profile, page.outline.rows);
    let peaks = profile.ranks.iter().filter_map(|rank| Some((rank.peak.as_ref()?, rank.rank)));
    let Some((peak, rank)) = peaks.max_by_key(|(peak, _)| peak.bytes) else {
        return page
            .empty("no allocations were counted: make CountingAllocator the global allocator");
    };
    let on = if profile.ranks.len() > 1 { format!(" on rank {rank}") } else { String::new() };
    let place = peak
        .path
        .map_or_else(|| "outside all regions".to_owned(), |id| format!("in {}", page.path(id)));
    page.gap();
    page.line(
        Style::Heading,
        &format!("memory: a peak of {}{on}, {place}", bytes(peak.bytes as f64)),
    );

    let mut allocating: Vec<RowId> =
        (0..rows.len()).filter(|&id| rows[id].stats.allocations > 0).collect();
    allocating.order_by_key(|&id| Reverse(rows[id].stats.allocated_bytes));
    let (inclusive, ranks) =
        (page.outline.inclusive(|stats| stats.allocated_bytes as f64), profile.rank_count());
    let mut table = Table::new(&[
        Left("region"),
        Right("allocations"),
        Right("per call"),
        Right("bytes"),
        Right("inclusive"),
    ]);
    for &id in allocating.iter().take(page.limit()) {
        let stats = &rows[id].stats;
        table.row(&[
            page.short_path(id),
            count(stats.allocations as f64 / ranks),
            count(stats.allocations as f64 / stats.calls.max(1) as f64),
            bytes(stats.allocated_bytes as f64 / ranks),
            bytes(inclusive[id] / ranks),
        ]);
    }
    if !allocating.is_empty() {
        page.table(&table);
        page.more(allocating.len());
    }
}
