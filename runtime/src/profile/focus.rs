//! Cuts a profile down to some of its subtrees.

use super::lines::Lines;
use super::spread::Join;
use super::steps::Bucket;
use super::tree::{Key, RowId, Tree, TreeBuilder};
use super::whole::Profile;

impl Profile {
    /// Keeps the rows for which `is_root` holds, at the top, with all that is under them.
    pub fn focus(&mut self, is_root: impl Fn(&Key) -> bool) {
        for phase in &mut self.phases {
            let rows = focus_tree(&mut phase.paths, &is_root);
            phase.lines = phase.lines.take().map(|lines| focus_lines(lines, &rows));
        }
        let rows = focus_tree(&mut self.paths, &is_root);
        let lines = self.lines.take().map(|lines| focus_lines(lines, &rows));
        for rank in &mut self.ranks {
            rank.stops.retain(|stop| rows[stop.path].is_some());
            rank.peak.take_if(|peak| peak.path.is_none_or(|path| rows[path].is_none()));
            let tracks = rank.timeline.iter_mut().flat_map(|timeline| &mut timeline.tracks);
            tracks.for_each(|track| track.spans.retain(|span| rows[span.path].is_some()));
        }
        self.steps
            .buckets
            .iter_mut()
            .for_each(|bucket| bucket.entries.retain(|entry| rows[entry.path].is_some()));
        self.each_reference(|row| *row = rows[*row].unwrap_or_default());
        self.steps.buckets.iter_mut().for_each(Bucket::tidy);
        self.lines = lines;
    }
}

fn focus_lines(mut lines: Lines, rows: &[Option<RowId>]) -> Lines {
    lines.spots.iter_mut().for_each(|spot| spot.path = spot.path.and_then(|path| rows[path]));
    lines.spots.retain(|spot| spot.path.is_some());
    lines.unsampled_ns = 0;
    lines.tidy();
    lines
}

/// Returns where each row went.
fn focus_tree(tree: &mut Tree, is_root: &impl Fn(&Key) -> bool) -> Vec<Option<RowId>> {
    let (mut builder, mut ids) = (TreeBuilder::default(), Vec::<Option<RowId>>::new());
    for row in std::mem::take(tree) {
        let parent = row.key.parent.and_then(|parent| ids[parent]);
        ids.push((parent.is_some() || is_root(&row.key)).then(|| {
            let id = builder.row(Key { parent, ..row.key });
            builder.rows[id].stats.merge(&row.stats, Join::InTurn);
            id
        }));
    }
    *tree = builder.rows;
    ids
}
