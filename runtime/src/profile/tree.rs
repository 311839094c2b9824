//! The call paths of a profile.

use super::json::{stored, stored_words};
use super::stats::Stats;
use std::collections::HashMap;

pub type RowId = usize;
pub type SiteId = usize;

stored_words! {
    /// The limit that made a row stand for more than one path.
    pub enum Fold {
        Labels = "labels",
        Depth = "depth",
        Paths = "paths",
    }
}

stored! {
    #[derive(Eq, Hash)]
    pub struct Label {
        pub name: String,
        pub value: String,
    }

    /// What tells a row from its siblings.
    #[derive(Default, Eq, Hash)]
    pub struct Key {
        pub parent: Option<RowId>,
        pub site: SiteId,
        pub labels: Vec<Label>,
        pub fold: Option<Fold>,
    }

    pub struct PathRow {
        pub key: Key,
        pub stats: Stats,
    }
}

/// Every parent stands before its children.
pub type Tree = Vec<PathRow>;

#[derive(Default)]
pub struct TreeBuilder {
    pub rows: Tree,
    index: HashMap<Key, RowId>,
}

impl TreeBuilder {
    /// The row with this key, which starts empty.
    pub fn row(&mut self, key: Key) -> RowId {
        *self.index.entry(key).or_insert_with_key(|key| {
            self.rows.push(PathRow { key: key.clone(), stats: Stats::default() });
            self.rows.len() - 1
        })
    }
}

#[cfg(feature = "_serde")]
impl TreeBuilder {
    pub fn new(rows: Tree) -> Self {
        let index = rows.iter().enumerate().map(|(id, row)| (row.key.clone(), id)).collect();
        TreeBuilder { rows, index }
    }

    /// Adds a tree whose sites are ours by way of `sites`, and returns where its rows went.
    pub fn merge(
        &mut self,
        other: Tree,
        sites: &[SiteId],
        join: super::spread::Join,
    ) -> Vec<RowId> {
        let mut ids: Vec<RowId> = Vec::with_capacity(other.len());
        for PathRow { key, stats } in other {
            let id = self.row(Key {
                parent: key.parent.map(|old| ids[old]),
                site: sites[key.site],
                ..key
            });
            self.rows[id].stats.merge(&stats, join);
            ids.push(id);
        }
        ids
    }
}
