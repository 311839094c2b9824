//! The work of recording that belongs to no count of calls. It is part of the profiler's stated cost.

use crate::shared::Counter;

/// Each has its cost in cycles of the processor, as `cargo xtask bench` measures it.
#[derive(Clone, Copy)]
pub enum Chore {
    /// For a call whose node the guard did not find.
    Search = 120,
    /// Most of it is the system's, for the new page.
    NewNode = 700,
    /// There and back.
    Switch = 170,
    /// A future's later poll, which is no call.
    Poll = 110,
}

pub struct Chores(Counter);

impl Chores {
    pub const fn new() -> Self {
        Chores(Counter::new())
    }

    #[inline]
    pub(super) fn add(&self, chore: Chore) {
        self.0.add(chore as u64);
    }

    pub fn processor_cycles(&self) -> u64 {
        self.0.get()
    }
}
