//! The call paths of a profile.

use super::json::{stored, stored_words};
use super::stats::Stats;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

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
    /// By the key's hash, or the next free number if another has that. A second copy of each key
    /// would be a fifth of a large profile's memory.
    index: FxHashMap<u64, RowId>,
}

impl TreeBuilder {
    /// The row with this key, which starts empty.
    pub fn row(&mut self, key: Key) -> RowId {
        let id = self.find_or_list(&key);
        if id == self.rows.len() {
            self.rows.push(PathRow { key, stats: Stats::default() });
        }
        id
    }

    /// A key that is new gets the number of the next row.
    fn find_or_list(&mut self, key: &Key) -> RowId {
        let mut hash = FxBuildHasher.hash_one(key);
        loop {
            let id = *self.index.entry(hash).or_insert(self.rows.len());
            if self.rows.get(id).is_none_or(|row| row.key == *key) {
                return id;
            }
            hash = hash.wrapping_add(1);
        }
    }
}

#[cfg(feature = "_serde")]
impl TreeBuilder {
    pub fn new(rows: Tree) -> Self {
        let hashes = rows.iter().map(|row| FxBuildHasher.hash_one(&row.key));
        let mut index = FxHashMap::with_capacity_and_hasher(rows.len(), FxBuildHasher);
        for (id, mut hash) in hashes.enumerate() {
            while *index.entry(hash).or_insert(id) != id {
                hash = hash.wrapping_add(1);
            }
        }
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
