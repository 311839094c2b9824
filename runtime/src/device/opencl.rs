//! OpenCL, through opencl3.

use super::queue::{Marker, Queue, poll};
use crate::os::stderr::Warnings;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue, retain_command_queue};
use opencl3::event::{CL_COMPLETE, CL_QUEUED, Event};
use opencl3::types::cl_event;
use std::mem::ManuallyDrop;
use std::sync::Arc;

pub struct ClQueue {
    queue: CommandQueue,
    has_profiling: bool,
    warnings: &'static Warnings,
}

impl ClQueue {
    pub fn shared(queue: &CommandQueue, warnings: &'static Warnings) -> Option<Arc<dyn Queue>> {
        // SAFETY: the queue is alive, and our `CommandQueue` gives the reference back.
        unsafe { retain_command_queue(queue.get()) }.ok()?;
        let has_profiling =
            queue.properties().is_ok_and(|flags| flags & CL_QUEUE_PROFILING_ENABLE != 0);
        Some(Arc::new(ClQueue {
            queue: CommandQueue::new(queue.get(), queue.max_work_item_dimensions()),
            has_profiling,
            warnings,
        }))
    }

    fn enqueue_marker(&self) -> Option<Marker> {
        // SAFETY: the list is empty, so the marker waits for all that is in the queue.
        let event = unsafe { self.queue.enqueue_marker_with_wait_list(&[]) };
        let flushed = event.and_then(|event| self.queue.flush().map(|()| event));
        let event = flushed
            .inspect_err(|error| self.warnings.give(&format!("the device reported {error}")))
            .ok()?;
        Some(Marker(ManuallyDrop::new(event).get() as usize))
    }
}

fn borrowed(marker: Marker) -> ManuallyDrop<Event> {
    ManuallyDrop::new(Event::new(marker.0 as cl_event))
}

impl Queue for ClQueue {
    fn id(&self) -> (usize, usize) {
        (0, self.queue.get() as usize)
    }

    /// PoCL only appends to a list when the queue is busy.
    fn shortest_launch_ns(&self) -> u32 {
        150
    }

    fn is_abandoned(&self) -> bool {
        self.queue.reference_count().is_ok_and(|count| count == 1)
    }

    fn is_current(&self) -> Option<bool> {
        None
    }

    fn is_capturing(&self) -> bool {
        false
    }

    /// `clFinish` would never return from a queue that waits for a user event.
    fn wait(&self) -> bool {
        self.enqueue_marker().is_none_or(|marker| {
            // A command that waits for an event has not been submitted to the device.
            let is_submitted = || {
                borrowed(marker)
                    .command_execution_status()
                    .is_ok_and(|status| status.0 != CL_QUEUED)
            };
            let is_done = poll(|| self.is_done(marker), is_submitted);
            self.recycle(marker);
            is_done
        })
    }

    fn mark(&self) -> Option<Marker> {
        if !self.has_profiling {
            self.warnings.give(
                "device time is unavailable for an OpenCL queue that was made without CL_QUEUE_PROFILING_ENABLE",
            );
        }
        self.has_profiling.then(|| self.enqueue_marker())?
    }

    fn is_done(&self, marker: Marker) -> bool {
        let status =
            borrowed(marker).command_execution_status().map_or(CL_COMPLETE, |status| status.0);
        if status < CL_COMPLETE {
            self.warnings
                .give(&format!("the device reported {}", opencl3::error_codes::ClError(status)));
        }
        status <= CL_COMPLETE
    }

    fn ns_between(&self, earlier: Marker, later: Marker) -> Option<f64> {
        let [earlier, later] =
            [earlier, later].map(|marker| borrowed(marker).profiling_command_end().ok());
        Some(later?.saturating_sub(earlier?) as f64)
    }

    fn recycle(&self, marker: Marker) {
        drop(ManuallyDrop::into_inner(borrowed(marker)));
    }
}
