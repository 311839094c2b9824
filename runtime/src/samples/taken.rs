//! What the sampler is told of a thread, and what it gives back.

#![allow(dead_code, reason = "without the feature, nothing is sampled")]

use crate::profile::RowId;
use crate::site::Site;
use crate::tree::Node;

#[derive(Clone, Copy)]
pub struct Place {
    pub node: &'static Node,
    /// The thread has no region open, and this is where it belongs if it works for a pool.
    pub is_guess: bool,
}

/// The samples that share a place, the open phases and all their addresses.
#[derive(Clone)]
pub struct Stack {
    pub place: Place,
    /// The number that [`Sampler::set_phases`](super::Sampler::set_phases) had been given.
    pub phases: u32,
    /// The innermost first.
    pub addresses: Vec<u64>,
    pub is_in_kernel: bool,
    pub samples: u64,
    pub cpu_ns: u64,
}

/// All since the latest reset.
#[derive(Clone)]
pub struct Taken {
    pub stacks: Vec<Stack>,
    /// The processor time that is in none of them.
    pub unsampled_ns: u64,
    /// What sampling has cost the thread that it cost the most.
    pub cost_ns: u64,
    /// What a reader has to know to trust them.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct Row {
    pub id: RowId,
    /// The nearest that is in the user's source.
    pub site: &'static Site,
    /// In a job that has no region of its own open, the line that has forked it. Otherwise 0.
    pub fork_line: u32,
}

/// A stack with its row in one tree.
#[derive(Clone, Copy)]
pub struct Placed {
    pub stack: usize,
    pub row: Option<Row>,
}
