//! One row of a snapshot.

use alloc::string::String;
use core::time::Duration;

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
    /// With its jobs on other threads, and without the children and the wait for those jobs.
    pub self_time: Duration,
    /// Elapsed time. For threaded work, it is the row's share of its fork's.
    pub wall: Duration,
    /// Processor time with the children's, from the samples that the feature `lines` takes.
    pub cpu: Option<Duration>,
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
