//! The call paths of a profile.

use super::Stats;
use std::collections::HashMap;

pub type RowId = usize;
pub type SiteId = usize;

/// The limit that made a row stand for more than one path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
#[cfg_attr(feature = "_serde", serde(rename_all = "lowercase"))]
pub enum Fold {
    Labels,
    Depth,
    Paths,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Label {
    pub name: String,
    pub value: String,
}

/// What tells a row from its siblings.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Key {
    pub parent: Option<RowId>,
    pub site: SiteId,
    pub labels: Vec<Label>,
    pub fold: Option<Fold>,
}

#[derive(Clone, Debug, PartialEq)]
#[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Row {
    pub key: Key,
    pub stats: Stats,
}

/// Every parent stands before its children.
pub type Tree = Vec<Row>;

#[derive(Default)]
pub struct TreeBuilder {
    pub rows: Tree,
    index: HashMap<Key, RowId>,
}

impl TreeBuilder {
    /// The row with this key, which starts empty.
    pub fn row(&mut self, key: Key) -> RowId {
        *self.index.entry(key).or_insert_with_key(|key| {
            self.rows.push(Row { key: key.clone(), stats: Stats::default() });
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
    pub fn merge(&mut self, other: Tree, sites: &[SiteId], join: super::Join) -> Vec<RowId> {
        let mut ids: Vec<RowId> = Vec::with_capacity(other.len());
        for Row { key, stats } in other {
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
