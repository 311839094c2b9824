//! What CUDA streams and OpenCL queues have in common.

use crate::os::usage::process_ns;
use std::thread;
use std::time::{Duration, Instant};

/// How long we wait for a queue that the program itself may be holding up, and how often we extend
/// that if it seems to be at work.
const PATIENCE: Duration = Duration::from_secs(3);
const EXTENSIONS: usize = 40;

/// Tells the threads that watch queues apart.
pub type ThreadId = usize;

/// Where a CUDA stream stands among the others.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "cuda"), allow(dead_code))]
pub struct Place {
    pub context: usize,
    pub can_capture: bool,
    pub joins_the_legacy_stream: bool,
}

/// An event in a queue.
#[derive(Clone, Copy)]
pub struct Marker(pub(super) usize);

/// A CUDA stream or an OpenCL queue. A call that fails says why in a warning.
pub trait Queue: Send + Sync {
    /// The least host time that a launch takes, if that is less than CUDA's.
    fn shortest_launch_ns(&self) -> u32 {
        u32::MAX
    }
    /// Equal for two handles to one queue.
    fn id(&self) -> [usize; 3];
    fn is_abandoned(&self) -> bool;
    /// Nothing is put in it after this has returned.
    fn retire(&self) {}
    fn place(&self) -> Option<Place> {
        None
    }
    /// Whether it belongs to another context than the thread's current one.
    fn is_elsewhere(&self) -> bool {
        false
    }
    /// Whether work is being recorded into a graph, which a wait would ruin.
    fn is_capturing(&self) -> bool {
        false
    }
    /// Returns false if it gave up.
    fn wait(&self) -> bool;
    /// `None` if the queue cannot tell the time.
    fn mark(&self) -> Option<Marker>;
    /// A marker that has failed counts as done.
    fn is_done(&self, marker: Marker) -> bool;
    fn ns_between(&self, earlier: Marker, later: Marker) -> Option<f64>;
    fn recycle(&self, marker: Marker);
}

/// Returns false if `is_done` was still false when our patience ran out. A device is at work if it
/// says so, or if it is this processor and the process is busy.
pub fn poll(mut is_done: impl FnMut() -> bool, is_under_way: impl Fn() -> bool) -> bool {
    for _ in 0..EXTENSIONS {
        let before = process_ns();
        if poll_for_a_while(&mut is_done) {
            return true;
        }
        let is_busy = process_ns().saturating_sub(before) > PATIENCE.as_nanos() as u64 / 4;
        if !is_busy && !is_under_way() {
            break;
        }
    }
    false
}

fn poll_for_a_while(mut is_done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !is_done() {
        match began.elapsed() {
            waited if waited > PATIENCE => return false,
            // A sleep takes this long at least, and the device may be this very processor.
            waited if waited < Duration::from_micros(100) => thread::yield_now(),
            waited => thread::sleep(waited / 200),
        }
    }
    true
}
