//! What profiling cost the run, and where.

use crate::profile::flat::Line;
use crate::profile::{Kind, Profile, SiteId};
use crate::report::units::fraction;
use crate::sorting::Sorting;

/// A site is too hot to time if it alone costs this part of the run…
const COSTLY_SHARE: f64 = 0.001;
/// …and its calls are so short that recording them is this part of their time.
const COSTLY_PART: f64 = 0.002;

pub struct Costly {
    pub site: SiteId,
    pub calls: f64,
    pub mean_ns: f64,
    /// Of the run's elapsed time.
    pub share: f64,
}

fn all_ranks_ns(profile: &Profile) -> f64 {
    profile.wall_ns() * profile.rank_count()
}

pub fn total_share(profile: &Profile, lines: &[Line]) -> f64 {
    fraction(lines.iter().map(|line| line.cost_ns).sum(), all_ranks_ns(profile))
}

/// The sites that are too hot to time, the worst first.
pub fn costly_sites(profile: &Profile, lines: &[Line]) -> Vec<Costly> {
    let is_costly = |line: &&Line| {
        profile.sites[line.site].kind == Kind::Region
            && line.cost_ns > COSTLY_SHARE * all_ranks_ns(profile)
            && line.cost_ns > COSTLY_PART * line.inclusive_ns
    };
    let describe = |line: &Line| Costly {
        site: line.site,
        calls: line.calls,
        mean_ns: line.inclusive_ns / line.calls.max(1.0),
        share: fraction(line.cost_ns, all_ranks_ns(profile)),
    };
    let mut costly: Vec<Costly> = lines.iter().filter(is_costly).map(describe).collect();
    costly.largest_first(|each| each.share);
    costly
}
