//! How ranks differ, and which one holds the others up.

use super::page::Page;
use crate::profile::{Kind, PathRow, Profile, Rank, RowId};
use crate::report::table::Column::{Bar, Left, Right};
use crate::report::table::{Style, Table};
use crate::report::units::{bar, duration, fraction};
use crate::sorting::Sorting;
use std::cmp::Reverse;

/// A rank is named as slow if it computes this much longer than the average, and the difference
/// is this part of the run.
const SLOW: f64 = 1.1;
const NOTICEABLE: f64 = 0.02;

pub fn write(page: &mut Page) {
    let ranks = &page.profile.ranks;
    if ranks.len() < 2 {
        return page.empty("one rank only");
    }
    if page.profile.paths.iter().any(|row| row.stats.scaled.is_some()) {
        return page.empty("ranks cannot be compared over jobs of several sizes");
    }
    write_spread(page);
    if page.profile.run.incomparable.is_some() {
        return;
    }

    let mut slowest_first: Vec<&Rank> = ranks.iter().collect();
    slowest_first.order_by_key(|rank| Reverse(computing_ns(rank)));
    let mean_ns =
        ranks.iter().map(|rank| computing_ns(rank) as f64).sum::<f64>() / ranks.len() as f64;
    let (slowest, most_ns) = (slowest_first[0], computing_ns(slowest_first[0]) as f64);
    if !page.brief {
        let mut table = Table::new(&[
            Left("rank"),
            Left("host"),
            Right("outside communication"),
            Bar,
            Right("in communication"),
        ]);
        for rank in slowest_first.iter().take(page.limit()) {
            let ns = computing_ns(rank) as f64;
            table.row(&[
                rank.rank.to_string(),
                rank.host.clone(),
                duration(ns),
                bar(fraction(ns, most_ns)),
                duration(rank.comm_ns as f64),
            ]);
        }
        page.gap();
        page.table(&table);
        page.more(ranks.len());
    }
    if most_ns > SLOW * mean_ns && most_ns - mean_ns > NOTICEABLE * page.profile.wall_ns() {
        let waiting = where_others_wait(page, slowest.rank)
            .map(|name| format!("; the others wait for it in {name}"));
        let verdict = format!(
            "rank {} ({}) computes {:.2}× the average",
            slowest.rank,
            slowest.host,
            most_ns / mean_ns
        );
        page.gap();
        page.line(Style::Warning, &(verdict + &waiting.unwrap_or_default()));
    }
}

/// A launcher starts the ranks at different times, and none waits for another after
/// `MPI_Finalize`. So only the time between counts.
fn computing_ns(rank: &Rank) -> u64 {
    rank.wall_ns.saturating_sub(rank.comm_ns).saturating_sub(rank.outside_mpi_ns.unwrap_or(0))
}

fn is_start_up(profile: &Profile, row: &PathRow) -> bool {
    let name = &profile.sites[row.key.site].name;
    profile.kind(row) == Kind::Comm && (name.starts_with("MPI_Init") || name == "MPI_Session_init")
}

/// The call in which the others spend the most time beyond what the slow rank spends there.
fn where_others_wait(page: &Page, slow: u32) -> Option<String> {
    let calls = page
        .profile
        .paths
        .iter()
        .filter(|row| page.profile.kind(row) == Kind::Comm && !is_start_up(page.profile, row));
    let excess = calls.map(|row| {
        let own = row
            .stats
            .by_rank()
            .iter()
            .find(|figures| figures.rank == slow)
            .map(|figures| figures.wall_ns);
        let own = own.unwrap_or(
            row.stats.wall.min_ns
                * u64::from(row.stats.wall.ranks as usize == page.profile.ranks.len()),
        );
        (
            row.stats
                .wall
                .sum_ns
                .saturating_sub(u128::from(own) * page.profile.ranks.len() as u128),
            row,
        )
    });
    let (_, row) = excess.filter(|(excess, _)| *excess > 0).max_by_key(|(excess, _)| *excess)?;
    Some(page.names.row(&row.key))
}

fn write_spread(page: &mut Page) {
    let (profile, rows) = (page.profile, page.outline.rows);
    let lost_ns = |id: &RowId| {
        rows[*id].stats.wall.max_ns as f64
            - rows[*id].stats.wall.sum_ns as f64 / profile.rank_count()
    };
    let smallest = page.threshold(rows.len()) * profile.wall_ns();
    let mut uneven: Vec<RowId> = (0..rows.len())
        .filter(|&id| {
            rows[id].stats.wall.max_ns as f64 >= smallest && !is_start_up(profile, &rows[id])
        })
        .collect();
    uneven.largest_first(lost_ns);
    let columns = [
        Left("region, most uneven first"),
        Right("ranks"),
        Right("min"),
        Left(""),
        Right("avg"),
        Right("max"),
        Left(""),
    ];
    let mut table = Table::new(&columns);
    let at = |rank: u32| format!("@{rank} {}", profile.rank(rank).map_or("", |rank| &rank.host));
    for &id in uneven.iter().take(page.limit()) {
        let wall = rows[id].stats.wall;
        let [min, mean, max] =
            [wall.min_ns as f64, wall.mean_ns(), wall.max_ns as f64].map(duration);
        table.row(&[
            page.short_path(id),
            wall.ranks.to_string(),
            min,
            at(wall.min_rank),
            mean,
            max,
            at(wall.max_rank),
        ]);
    }
    page.gap();
    page.table(&table);
}
