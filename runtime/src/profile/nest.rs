//! Puts a whole profile under one row, so that it can stand beside those of other programs.

use super::site::Site;
use super::spread::Spread;
use super::stats::Stats;
use super::tree::{Key, PathRow};
use super::whole::Profile;

impl Profile {
    /// The row's own time is that of the run outside all regions.
    pub fn nest_under(&mut self, name: &str) {
        let tops =
            || self.paths.iter().filter(|row| row.key.parent.is_none()).map(|row| &row.stats);
        let wall =
            Spread::of(self.ranks.first().map_or(0, |rank| rank.rank), self.wall_ns() as u64);
        let self_ns = wall.sum_ns.saturating_sub(tops().map(|stats| stats.wall.sum_ns).sum());
        let stats = Stats {
            calls: 1,
            total_ns: self_ns + tops().map(|stats| stats.total_ns).sum::<u128>(),
            max_ns: wall.max_ns,
            threads: 1,
            self_wall_ns: Some(self_ns),
            cpu_ns: tops().filter_map(|stats| stats.cpu_ns).reduce(|sum, more| sum + more),
            self_ns,
            wall,
            ..Stats::default()
        };
        self.each_reference(|row| *row += 1);
        for row in &mut self.paths {
            row.key.parent = Some(row.key.parent.map_or(0, |parent| parent + 1));
        }
        self.paths
            .insert(0, PathRow { key: Key { site: self.sites.len(), ..Key::default() }, stats });
        self.sites.push(Site { name: name.to_owned(), ..Site::default() });
    }
}
