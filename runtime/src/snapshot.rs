//! The profile as a running program sees it.

use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::time::Duration;

/// The data from [`snapshot`](crate::snapshot()). It displays as the default report.
#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub(crate) rows: Vec<Row>,
    pub(crate) data: crate::backend::Data,
}

/// One call path. Times are sums over threads, except `wall`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Row {
    /// As in the report, with labels: `advance[level=1]`.
    pub name: String,
    /// How many rows are above it.
    pub depth: usize,
    /// Exact.
    pub calls: u64,
    /// With the children.
    pub total: Duration,
    /// Without the children, and without the time spent waiting for other threads' regions.
    pub self_time: Duration,
    /// Elapsed time: that of the busiest thread.
    pub wall: Duration,
    /// The longest call.
    pub max: Duration,
    /// How far off `total` may be, if it is an estimate.
    pub error: Option<Duration>,
    /// Time on the device, with `PROFILED_DEVICE=events`.
    pub device: Option<Duration>,
    /// The items that this row declared, without its children's.
    pub items: Option<u128>,
    /// Likewise.
    pub bytes: Option<u128>,
    /// Likewise.
    pub flops: Option<u128>,
    /// Made while this row was the innermost, under [`CountingAllocator`](crate::CountingAllocator).
    pub allocations: u64,
    /// The size of those.
    pub allocated_bytes: u128,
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
