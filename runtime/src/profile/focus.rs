//! Cuts a profile down to some of its subtrees.

use super::spread::Join;
use super::steps::Bucket;
use super::tree::{Key, RowId, Tree, TreeBuilder};
use super::whole::Profile;

impl Profile {
    /// Keeps the rows for which `is_root` holds, at the top, with all that is under them.
    pub fn focus(&mut self, is_root: impl Fn(&Key) -> bool) {
        self.phases.iter_mut().for_each(|phase| _ = focus_tree(&mut phase.paths, &is_root));
        let rows = focus_tree(&mut self.paths, &is_root);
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
    }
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
