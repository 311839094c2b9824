//! One thing that a device has done.

#[derive(Clone, Copy)]
pub struct Activity<'a> {
    /// The number of the call that queued it. A graph's launch queues many.
    pub launch: u32,
    /// A kernel's symbol, or words for a copy or a fill.
    pub name: &'a [u8],
    /// On the tracer's clock.
    pub start_ns: u64,
    pub end_ns: u64,
    pub stream: StreamId,
    /// What a copy or a fill has written.
    pub bytes: Option<u64>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamId {
    pub device: u32,
    pub stream: u32,
}
