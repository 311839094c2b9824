//! When each kernel ran, for the timeline. When the log is full, its shortest ones make room.

use super::names::NameId;
use crate::device::activity::StreamId;
use crate::site::SPREAD;
use crate::tree::{Cycles, Node};

const MOST: usize = 1 << 18;

#[derive(Clone, Copy)]
pub struct LoggedKernel {
    pub node: &'static Node,
    pub name: NameId,
    pub stream: StreamId,
    pub launched_at: Cycles,
    /// From the launch to the start.
    pub delay_ns: u64,
    pub ns: u64,
    pub bytes: Option<u64>,
}

impl LoggedKernel {
    /// Chance breaks ties, so that a regular loop is thinned over the whole run.
    fn worth(&self) -> (u64, u64) {
        (self.ns, (self.launched_at ^ self.delay_ns).wrapping_mul(SPREAD))
    }
}

#[derive(Default)]
pub struct KernelLog {
    pub kernels: Vec<LoggedKernel>,
    pub left_out: u64,
    least_worth: (u64, u64),
}

impl KernelLog {
    pub fn add(&mut self, kernel: LoggedKernel) {
        if self.kernels.len() == MOST {
            let dropped = MOST * 2 / 5;
            self.least_worth =
                self.kernels.select_nth_unstable_by_key(dropped, LoggedKernel::worth).1.worth();
            self.kernels.drain(..dropped);
            self.left_out += dropped as u64;
        }
        match kernel.worth() < self.least_worth {
            true => self.left_out += 1,
            false => self.kernels.push(kernel),
        }
    }

    /// Those that were left out were no longer than this.
    pub fn shortest_ns(&self) -> u64 {
        self.least_worth.0
    }
}
