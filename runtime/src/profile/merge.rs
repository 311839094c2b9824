//! Joins profiles. Sites and paths are matched by identity, so their order does not matter.

use super::lines::Lines;
use super::measure::add_if_any;
use super::rank::{Rank, Traffic};
use super::site::{Identity, Site};
use super::spread::Join;
use super::steps::{Bucket, Steps};
use super::tree::{SiteId, Tree, TreeBuilder};
use super::whole::{Phase, Profile, Run};
use crate::sorting::{Sorting, combine_by_key};
use std::collections::HashMap;
use std::mem::take;

impl Profile {
    pub fn merge(&mut self, mut other: Profile, join: Join) {
        let sites = self.adopt_sites(take(&mut other.sites));
        let rows = merge_tree(&mut self.paths, take(&mut other.paths), &sites, join);
        other.each_reference(|row| *row = rows[*row]);

        let is_partly_sampled = self.lines.is_some() != other.lines.is_some()
            && !self.ranks.is_empty()
            && !other.ranks.is_empty();
        merge_lines(&mut self.lines, other.lines);
        if is_partly_sampled {
            self.run
                .warnings
                .push("only some of the merged profiles have samples, so cpu is too low".into());
        }

        for Phase { name, stats, paths, mut lines } in other.phases {
            let at = self.phases.iter().position(|phase| phase.name == name).unwrap_or_else(|| {
                self.phases.push(Phase {
                    name,
                    stats: Default::default(),
                    paths: Tree::new(),
                    lines: None,
                });
                self.phases.len() - 1
            });
            let phase = &mut self.phases[at];
            phase.stats.merge(&stats, join);
            let rows = merge_tree(&mut phase.paths, paths, &sites, join);
            let spots = lines.iter_mut().flat_map(|lines| &mut lines.spots);
            spots.flat_map(|spot| &mut spot.path).for_each(|row| *row = rows[*row]);
            merge_lines(&mut phase.lines, lines);
        }
        self.steps.merge(other.steps, join);
        self.message_sizes.resize(self.message_sizes.len().max(other.message_sizes.len()), 0);
        self.message_sizes
            .iter_mut()
            .zip(other.message_sizes)
            .for_each(|(sum, more)| *sum = sum.saturating_add(more));

        let first = |ranks: &[Rank]| {
            ranks.first().map_or((u32::MAX, 0), |rank| (rank.rank, rank.started_ns))
        };
        if first(&other.ranks) < first(&self.ranks) {
            std::mem::swap(&mut self.run, &mut other.run);
        }
        self.run.merge(other.run);
        self.ranks.extend(other.ranks);
        self.ranks.order_by_key(|rank| rank.started_ns);
        combine_by_key(
            &mut self.ranks,
            |rank| rank.rank,
            |first, later| first.go_on_with(take(later)),
        );
    }

    /// Adds the sites that we lack, and returns our index for each.
    pub fn adopt_sites(&mut self, sites: Vec<Site>) -> Vec<SiteId> {
        let mut known: HashMap<Identity, SiteId> =
            self.sites.iter().enumerate().map(|(id, site)| (site.identity(), id)).collect();
        let adopt = |site: Site| {
            *known.entry(site.identity()).or_insert_with(|| {
                self.sites.push(site);
                self.sites.len() - 1
            })
        };
        sites.into_iter().map(adopt).collect()
    }
}

fn merge_tree(ours: &mut Tree, theirs: Tree, sites: &[SiteId], join: Join) -> Vec<usize> {
    let mut builder = TreeBuilder::new(take(ours));
    let rows = builder.merge(theirs, sites, join);
    *ours = builder.rows;
    rows
}

fn merge_lines(ours: &mut Option<Lines>, theirs: Option<Lines>) {
    theirs.into_iter().for_each(|theirs| ours.get_or_insert_default().merge(theirs));
}

impl Run {
    fn merge(&mut self, other: Run) {
        self.debug |= other.debug;
        self.device = self.device.take().or(other.device);
        self.incomparable = self.incomparable.take().or(other.incomparable);
        self.job_size = self.job_size.max(other.job_size);
        for (key, value) in other.meta {
            self.meta.entry(key).or_insert(value);
        }
        self.warnings.extend(other.warnings);
        self.warnings.order_by(Ord::cmp);
        self.warnings.dedup();
    }
}

impl Rank {
    fn go_on_with(&mut self, later: Rank) {
        self.wall_ns = self.wall_ns.saturating_add(later.wall_ns);
        self.comm_ns = self.comm_ns.saturating_add(later.comm_ns);
        self.threads = self.threads.max(later.threads);
        add_if_any(&mut self.cost_ns, later.cost_ns);
        add_if_any(&mut self.ran_ns, later.ran_ns);
        add_if_any(&mut self.waited_ns, later.waited_ns);
        (self.clock, self.tick_ns) = (self.clock.max(later.clock), self.tick_ns.max(later.tick_ns));
        (self.ending, self.stops) = (later.ending, later.stops);
        self.peak = self.peak.take().into_iter().chain(later.peak).max_by_key(|peak| peak.bytes);
        add_if_any(&mut self.outside_mpi_ns, later.outside_mpi_ns);
        let add = |sums: &mut Vec<Traffic>, more: Vec<Traffic>| {
            sums.extend(more);
            combine_by_key(sums, |traffic| traffic.peer, |first, later| first.add(*later));
        };
        add(&mut self.sent, later.sent);
        later.fetched.into_iter().for_each(|more| add(self.fetched.get_or_insert_default(), more));
        if let Some(mut more) = later.timeline {
            let shift = later.started_ns - self.started_ns;
            let spans = more.tracks.iter_mut().flat_map(|track| &mut track.spans);
            let starts = spans.map(|span| &mut span.start_ns);
            for start in starts.chain(more.marks.iter_mut().map(|mark| &mut mark.start_ns)) {
                *start = start.saturating_add(shift);
            }
            let timeline = self.timeline.get_or_insert_default();
            timeline.tracks.extend(more.tracks);
            timeline.marks.extend(more.marks);
            timeline.marks_left_out = timeline.marks_left_out.saturating_add(more.marks_left_out);
        }
    }
}

impl Bucket {
    fn merge(&mut self, other: Bucket, join: Join) {
        (self.steps, self.wall_ns) = match join {
            Join::InTurn | Join::Resized => {
                (self.steps.saturating_add(other.steps), self.wall_ns.saturating_add(other.wall_ns))
            }
            Join::Threads | Join::Ranks => {
                (self.steps.max(other.steps), self.wall_ns.max(other.wall_ns))
            }
        };
        self.entries.extend(other.entries);
        self.tidy();
    }
}

impl Steps {
    fn width(&self) -> u64 {
        self.buckets.first().map_or(0, |bucket| bucket.steps)
    }

    /// Joins the buckets in pairs.
    fn coarsen(&mut self) {
        let mut old = std::mem::take(&mut self.buckets).into_iter();
        while let Some(mut first) = old.next() {
            first.merge(old.next().unwrap_or_default(), Join::InTurn);
            self.buckets.push(first);
        }
    }

    fn merge(&mut self, mut other: Steps, join: Join) {
        other.buckets.iter_mut().for_each(Bucket::tidy);
        if matches!(join, Join::InTurn | Join::Resized) {
            return self.buckets.extend(other.buckets);
        }
        while self.width() < other.width() && self.buckets.len() > 1 {
            self.coarsen();
        }
        while other.width() < self.width() && other.buckets.len() > 1 {
            other.coarsen();
        }
        self.buckets.resize_with(self.buckets.len().max(other.buckets.len()), Bucket::default);
        self.buckets
            .iter_mut()
            .zip(other.buckets)
            .for_each(|(ours, theirs)| ours.merge(theirs, join));
    }
}
