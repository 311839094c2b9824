//! Communication: calls, message sizes, and who talks to whom.

use super::page::Page;
use crate::profile::Kind;
use crate::profile::flat::Line;
use crate::report::table::Column::{self, Bar, Left, Right};
use crate::report::table::{Style, Table};
use crate::report::units::{bar, bytes, count, duration, fraction, percent};
use crate::sorting::Sorting;
use std::cmp::Reverse;

/// A larger matrix does not fit a terminal; its largest entries are listed instead.
const WIDEST_MATRIX: usize = 8;

pub fn write(page: &mut Page) {
    let profile = page.profile;
    let calls: Vec<Line> = page
        .lines
        .iter()
        .filter(|line| profile.sites[line.site].kind == Kind::Comm)
        .cloned()
        .collect();
    if calls.is_empty() {
        return page.empty("no communication was seen, through the `mpi` feature or comm::op");
    }
    let ranks = profile.rank_count();
    let mut table = Table::new(&[
        Left("communication, all ranks"),
        Right("calls"),
        Right("bytes"),
        Right("time per rank"),
        Right("share"),
        Bar,
    ]);
    for line in calls.iter().take(page.limit()) {
        let share = fraction(line.inclusive_ns / ranks, profile.wall_ns());
        let (name, size) = (
            page.names.site(line.site).to_owned(),
            line.message_bytes.map(bytes).unwrap_or_default(),
        );
        table.row(&[
            name,
            count(line.calls),
            size,
            duration(line.inclusive_ns / ranks),
            percent(share),
            bar(share),
        ]);
    }
    page.gap();
    page.table(&table);
    page.more(calls.len());
    if !page.brief {
        write_sizes(page);
        write_matrix(page);
    }
}

fn write_sizes(page: &mut Page) {
    let sizes = &page.profile.message_sizes;
    let Some(&most) = sizes.iter().max().filter(|&&most| most > 0) else { return };
    let mut table = Table::new(&[Left("message size"), Right("sent"), Bar]);
    for (digits, &messages) in sizes.iter().enumerate().filter(|(_, messages)| **messages > 0) {
        let bound = |digits: usize| bytes((digits as f64).exp2());
        let range = if digits == 0 {
            "0 B".into()
        } else {
            format!("{} to under {}", bound(digits - 1), bound(digits))
        };
        table.row(&[range, count(messages as f64), bar(fraction(messages as f64, most as f64))]);
    }
    page.gap();
    page.table(&table);
}

fn write_matrix(page: &mut Page) {
    let mut pairs = page.profile.traffic();
    let Some(last) = pairs.iter().map(|(from, sent)| sent.peer.max(*from) as usize).max() else {
        return;
    };
    page.gap();
    if last < WIDEST_MATRIX {
        let headings: Vec<String> = (0..=last).map(|peer| format!("to {peer}")).collect();
        let columns: Vec<Column> =
            [Left("bytes sent")].into_iter().chain(headings.iter().map(|to| Right(to))).collect();
        let mut table = Table::new(&columns);
        for from in 0..=last as u32 {
            let sent_to = |to| pairs.iter().find(|(rank, sent)| (*rank, sent.peer) == (from, to));
            let cells = (0..=last as u32)
                .map(|to| sent_to(to).map_or("·".into(), |(_, sent)| bytes(sent.bytes as f64)));
            table.row(&[format!("from {from}")].into_iter().chain(cells).collect::<Vec<_>>());
        }
        page.table(&table);
        page.gap();
    }
    pairs.order_by_key(|(_, sent)| Reverse(sent.bytes));
    let mut table = Table::new(&[Left("from → to"), Right("messages"), Right("bytes")]);
    for (from, sent) in pairs.iter().take(page.limit()) {
        table.row(&[
            format!("{from} → {}", sent.peer),
            count(sent.messages as f64),
            bytes(sent.bytes as f64),
        ]);
    }
    page.table(&table);
    page.more(pairs.len());
    if page.profile.ranks.len() > crate::profile::DETAILED_RANKS as usize {
        page.line(
            Style::Faint,
            &format!("only the first {} ranks keep their peers", crate::profile::DETAILED_RANKS),
        );
    }
}
