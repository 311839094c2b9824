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

/// cudarc's names may be the program's own too. Its types tell, in any version of it.
#[cfg(feature = "cuda")]
fn is_cudarcs<T>(types: &[&str]) -> bool {
    types.iter().any(|name| std::any::type_name::<T>().contains(name))
}

/// The attribute puts it around the last argument of a call that may begin a graph capture.
#[cfg(feature = "cuda")]
pub fn capture_begins<T>(has_a_c_name: bool, argument: T) -> T {
    if has_a_c_name || is_cudarcs::<T>(&["CUstreamCaptureMode"]) {
        recording(|_| PROCESS.recorder.devices.contexts.begin_capture());
    }
    argument
}

/// The same for one that ends it, which has happened by the thread's next boundary.
#[cfg(feature = "cuda")]
pub fn capture_ends<T>(has_a_c_name: bool, argument: T) -> T {
    if has_a_c_name || is_cudarcs::<T>(&["CUgraphInstantiate_flags", "CUstream_st"]) {
        recording(|lane| lane.measures.device_time.before_ending_a_capture());
    }
    argument
}
