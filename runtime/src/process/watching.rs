//! What the program tells us of its devices.

use super::entry::recording;
use super::state::PROCESS;
use crate::device::{Devices, queue::Queue};
use crate::region;
use std::sync::Arc;

/// Begins or stops watching the queue.
pub fn watch(is_watched: bool, queue: impl FnOnce(&'static Devices) -> Option<Arc<dyn Queue>>) {
    extern "C" fn settle() {
        let lanes = PROCESS
            .recorder
            .lanes()
            .filter(|_| PROCESS.is_writer() && PROCESS.recorder.devices.is_active());
        region::unrecorded(|| lanes.for_each(|lane| lane.measures.device_time.settle(true)));
    }
    recording(|lane| {
        let (queue, device_time) = (queue(&PROCESS.recorder.devices)?, &lane.measures.device_time);
        if is_watched {
            device_time.watch(queue);
        } else {
            lane.device_boundary();
            device_time.unwatch(&*queue);
        }
        lane.device_boundary();
        Some(())
    });
    // The driver's own exit handler may be newer than ours, and so run before it.
    // SAFETY: `settle` takes nothing and does not unwind.
    PROCESS.settles_at_exit.call_once(|| _ = unsafe { libc::atexit(settle) });
}

/// The attribute puts it around the last argument of a call that begins a graph capture.
#[cfg(feature = "cuda")]
pub fn capture_begins<T>(argument: T) -> T {
    recording(|_| PROCESS.recorder.devices.contexts.begin_capture());
    argument
}

/// The same for one that ends it, which has happened by the thread's next boundary.
#[cfg(feature = "cuda")]
pub fn capture_ends<T>(argument: T) -> T {
    recording(|lane| lane.measures.device_time.before_ending_a_capture());
    argument
}
