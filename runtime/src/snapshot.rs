//! The profile as a running program sees it.

use crate::row::Row;
use alloc::vec::Vec;
use core::fmt;

/// The data from [`snapshot`](crate::snapshot()). It displays as the default report.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub(crate) rows: Vec<Row>,
    pub(crate) data: crate::backend::Data,
}

impl Profile {
    /// The row with these names from the top down, as in `&["evolve", "advance[level=0]"]`.
    pub fn get(&self, path: &[&str]) -> Option<&Row> {
        let (mut found, mut rest) = (None, &self.rows[..]);
        for (depth, name) in path.iter().enumerate() {
            let mut under = rest.iter().take_while(|row| row.depth >= depth);
            let at = under.position(|row| row.depth == depth && row.name == *name)?;
            (found, rest) = (Some(&rest[at]), &rest[at + 1..]);
        }
        found
    }

    /// Every row, each followed by its descendants, and longer siblings first.
    pub fn iter(&self) -> core::slice::Iter<'_, Row> {
        self.rows.iter()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }
}

impl<'a> IntoIterator for &'a Profile {
    type Item = &'a Row;
    type IntoIter = core::slice::Iter<'a, Row>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&crate::backend::report(&self.data))
    }
}
