//! What profiling cost the run, and where.

use crate::profile::flat::Line;
use crate::profile::{Kind, Profile, Rank, SiteId};
use crate::report::units::fraction;
use crate::sorting::Sorting;

/// The sites that stay may together cost this part of the run's processor time.
const BUDGET: f64 = 0.01;
/// A site always stays if recording it is less than this part of its own time.
const NEGLIGIBLE: f64 = 0.002;
/// Regions in inner loops cost more than their calls, since they stop inlining and vectorising.
/// To judge what the run would take without them, their cost counts this many times over…
const HIDDEN_COST: f64 = 2.0;
/// …but the run is taken to be slowed by no more than this factor.
const MOST_SLOWED: f64 = 25.0;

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
        + share_beside_sites(profile)
}

/// Of steps, phases, new paths and switches between paths.
pub fn share_beside_sites(profile: &Profile) -> f64 {
    let ns = profile.ranks.iter().flat_map(|rank| rank.cost_ns).map(|ns| ns as f64).sum();
    fraction(ns, all_ranks_ns(profile))
}

/// The sites that are too hot to time, the worst first. They are judged by their calls and by processor
/// time, so a busy machine gives the same ones.
pub fn costly_sites(profile: &Profile, lines: &[Line]) -> Vec<Costly> {
    let sum = |time: fn(&Rank) -> Option<u64>| {
        profile.ranks.iter().map(|rank| Some(time(rank)? as f64)).sum::<Option<f64>>()
    };
    let in_regions_ns =
        || lines.iter().map(|line| line.self_ns).sum::<f64>().max(all_ranks_ns(profile));
    let run_ns = sum(|rank| rank.ran_ns).filter(|&ns| ns > 0.0).unwrap_or_else(in_regions_ns);
    let running = run_ns / (run_ns + sum(|rank| rank.waited_ns).unwrap_or(0.0)).max(1.0);
    let mut left_ns = lines.iter().map(|line| line.thread_cost_ns).sum::<f64>();
    let budget_ns = BUDGET * (run_ns - HIDDEN_COST * left_ns).max(run_ns / MOST_SLOWED);
    let is_tiny = |line: &&Line| {
        profile.sites[line.site].kind == Kind::Region
            && line.thread_cost_ns > NEGLIGIBLE * running * line.inclusive_ns
    };
    let mut tiny: Vec<&Line> = lines.iter().filter(is_tiny).collect();
    tiny.largest_first(|line| line.thread_cost_ns);
    left_ns = tiny.iter().map(|line| line.thread_cost_ns).sum();
    let is_over_budget = |line: &&Line| {
        left_ns -= line.thread_cost_ns;
        left_ns + line.thread_cost_ns > budget_ns
    };
    let describe = |line: &Line| Costly {
        site: line.site,
        calls: line.calls,
        mean_ns: line.inclusive_ns / line.scaled_calls.max(1.0),
        share: fraction(line.cost_ns, all_ranks_ns(profile)),
    };
    tiny.into_iter().take_while(is_over_budget).map(describe).collect()
}
