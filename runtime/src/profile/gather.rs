//! The merge of a job's ranks up a binomial tree, apart from how the bytes travel.

use super::spread::Join;
use super::stats::DETAILED_RANKS;
use super::whole::Profile;

/// A job's timeline has at most about this many spans, shared out among its detailed ranks.
const MOST_SPANS: usize = 2_000_000;

#[derive(Debug, PartialEq)]
pub enum Step {
    Receive(u32),
    Send(u32),
}

/// What a rank does, in order. Rank 0 ends up with everything.
pub fn plan(rank: u32, size: u32) -> impl Iterator<Item = Step> {
    let children = (0..rank.trailing_zeros())
        .map(move |level| rank + (1 << level))
        .take_while(move |&child| child < size);
    children.map(Step::Receive).chain((rank > 0).then(|| Step::Send(rank & (rank - 1))))
}

/// Drops the detail that would make the root's memory grow with the square of the job's size.
pub fn slim(profile: &mut Profile, job_size: u32) {
    for rank in &mut profile.ranks {
        if rank.rank >= DETAILED_RANKS {
            (rank.sent, rank.fetched, rank.timeline) = (Vec::new(), None, None);
        }
        let tracks = rank.timeline.iter_mut().flat_map(|timeline| &mut timeline.tracks);
        let mut tracks: Vec<_> = tracks.collect();
        let mut lengths: Vec<u64> =
            tracks.iter().flat_map(|track| &track.spans).map(|span| span.duration_ns).collect();
        let Some(excess) =
            lengths.len().checked_sub(1 + MOST_SPANS / job_size.clamp(1, DETAILED_RANKS) as usize)
        else {
            continue;
        };
        let too_short = *lengths.select_nth_unstable(excess).1;
        for track in &mut tracks {
            let before = track.spans.len();
            track.spans.retain(|span| span.duration_ns > too_short);
            track.left_out += (before - track.spans.len()) as u64;
            track.shortest_ns = track.shortest_ns.max(too_short);
        }
    }
}

pub fn encode(profile: &Profile) -> Vec<u8> {
    rmp_serde::to_vec(profile).unwrap_or_default()
}

/// The bytes are from [`encode`], in this same program.
pub fn absorb(profile: &mut Profile, encoded: &[u8], from: u32) {
    match rmp_serde::from_slice(encoded) {
        Ok(other) => profile.merge(other, Join::Ranks),
        Err(cause) => {
            profile.run.warnings.push(format!("the profile from rank {from} was lost: {cause}"))
        }
    }
}
