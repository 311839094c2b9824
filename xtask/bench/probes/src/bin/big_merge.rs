//! What the root of a job of 100,000 ranks does, with 1,000 paths on each rank.
//!
//! A child at level k has merged 2^k ranks. The critical path is the root's own 17 steps, each
//! after a subtree's, plus that subtree's encoding.

use profiled::profile::gather::{self, Step};
use profiled::profile::{
    DETAILED_RANKS, Join, Key, PathRow, Profile, Rank, Site, Spread, Stats, Traffic,
};
use scenarios::{memory_mib, print};
use std::time::Instant;

const SIZE: u32 = 100_000;

fn rank(rank: u32) -> Profile {
    let row = |id: usize| {
        let ns = 1_000_000_000 + u64::from(rank) * 7 + id as u64;
        let wall = Spread::of(rank, ns);
        let stats = Stats {
            calls: 1000,
            total_ns: ns.into(),
            self_ns: (ns / 2).into(),
            wall,
            threads: 1,
            ..Stats::default()
        };
        PathRow {
            key: Key { parent: (id > 0).then(|| (id - 1) / 10), site: id % 100, ..Key::default() },
            stats,
        }
    };
    let sites = (0..100).map(|id| Site { name: format!("site{id}"), ..Site::default() }).collect();
    let mut profile = Profile {
        sites,
        paths: (0..1000).map(row).collect(),
        ranks: vec![process(rank)],
        ..Profile::default()
    };
    gather::slim(&mut profile, SIZE);
    profile
}

fn process(rank: u32) -> Rank {
    let sent = (1..=26)
        .map(|step| Traffic { peer: (rank + step) % SIZE, messages: 1000, bytes: 1 << 30 })
        .collect();
    Rank {
        rank,
        host: format!("node{}", rank / 64),
        wall_ns: 1 << 40,
        started_ns: 1 << 60,
        sent,
        ..Rank::default()
    }
}

/// What `child` would send. Ranks with no detail differ only in their own entry, so the first and
/// the last stand for them all.
fn subtree(child: u32) -> Profile {
    let (mut merged, end) = (rank(child), (2 * child).min(SIZE));
    if child < DETAILED_RANKS {
        (child + 1..end).for_each(|other| merged.merge(rank(other), Join::Ranks));
    } else {
        merged.merge(rank(end - 1), Join::Ranks);
        merged.ranks =
            (child..end).map(|rank| Rank { sent: Vec::new(), ..process(rank) }).collect();
        merged.paths.iter_mut().for_each(|row| row.stats.wall.ranks = end - child);
    }
    merged
}

fn main() {
    let (mut root, mut seconds) = (rank(0), 0.0);
    for step in gather::plan(0, SIZE) {
        let Step::Receive(child) = step else { continue };
        let (sent, start) = (subtree(child), Instant::now());
        gather::absorb(&mut root, &gather::encode(&sent), child);
        seconds += start.elapsed().as_secs_f64();
    }
    assert_eq!(
        (root.ranks.len(), root.paths[0].stats.wall.ranks, root.paths[0].stats.wall.max_rank),
        (SIZE as usize, SIZE, SIZE - 1)
    );
    print("seconds", seconds);
    print("peak", memory_mib("VmHWM"));
}
