//! OpenCL, through opencl3.

use super::queue::{Marker, Queue, poll};
use crate::os::stderr::Warnings;
use opencl3::command_queue::{
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE, CommandQueue,
    enqueue_fill_buffer, retain_command_queue,
};
use opencl3::error_codes::ClError;
use opencl3::event::{CL_COMPLETE, CL_QUEUED, Event};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem, create_buffer};
use opencl3::types::cl_event;
use std::mem::ManuallyDrop;
use std::ptr::null_mut;
use std::sync::{Arc, OnceLock};

pub struct ClQueue {
    queue: CommandQueue,
    has_profiling: bool,
    is_in_order: bool,
    /// Four bytes, made for the first timed marker.
    scratch: OnceLock<Result<Buffer<u32>, i32>>,
    warnings: &'static Warnings,
}

impl ClQueue {
    pub fn shared(queue: &CommandQueue, warnings: &'static Warnings) -> Option<Arc<dyn Queue>> {
        // SAFETY: the queue is alive, and our `CommandQueue` gives the reference back.
        unsafe { retain_command_queue(queue.get()) }.ok()?;
        let flags = queue.properties().unwrap_or(0);
        Some(Arc::new(ClQueue {
            queue: CommandQueue::new(queue.get(), queue.max_work_item_dimensions()),
            has_profiling: flags & CL_QUEUE_PROFILING_ENABLE != 0,
            is_in_order: flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0,
            scratch: OnceLock::new(),
            warnings,
        }))
    }

    fn enqueue_marker(&self) -> Result<Event, ClError> {
        // SAFETY: the list is empty, so the marker waits for all that is in the queue.
        unsafe { self.queue.enqueue_marker_with_wait_list(&[]) }
    }

    /// Some drivers, such as Intel's for its GPUs, stamp a marker before the work in front of it has
    /// ended. A command that the device has to run gets a true time.
    fn enqueue_stamp(&self) -> Result<Event, ClError> {
        let (size, pattern) = (size_of::<u32>(), (&0_u32 as *const u32).cast());
        // SAFETY: there is no host memory to alias.
        let make = || unsafe {
            let context = self.queue.context().map_err(|error| error.0)?;
            create_buffer(context, CL_MEM_READ_WRITE, size, null_mut()).map(Buffer::new)
        };
        let scratch = self.scratch.get_or_init(make).as_ref().map_err(|&code| ClError(code))?;
        let before = (!self.is_in_order).then(|| self.enqueue_marker()).transpose()?;
        let list = before.as_ref().map(Event::get);
        let (count, list) =
            list.as_ref().map_or((0, std::ptr::null()), |event| (1, event as *const _));
        // SAFETY: the buffer is our own, and the pattern is copied before the call returns.
        let event = unsafe {
            enqueue_fill_buffer(
                self.queue.get(),
                scratch.get(),
                pattern,
                size,
                0,
                size,
                count,
                list,
            )
        };
        event.map(Event::new).map_err(ClError)
    }

    fn flushed(&self, event: Result<Event, ClError>) -> Option<Marker> {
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
    fn id(&self) -> [usize; 3] {
        [0, self.queue.get() as usize, 0]
    }

    /// PoCL only appends to a list when the queue is busy.
    fn shortest_launch_ns(&self) -> u32 {
        150
    }

    fn is_abandoned(&self) -> bool {
        self.queue.reference_count().is_ok_and(|count| count == 1)
    }

    /// `clFinish` would never return from a queue that waits for a user event.
    fn wait(&self) -> bool {
        self.flushed(self.enqueue_marker()).is_none_or(|marker| {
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
        self.has_profiling.then(|| self.flushed(self.enqueue_stamp()))?
    }

    fn is_done(&self, marker: Marker) -> bool {
        let status =
            borrowed(marker).command_execution_status().map_or(CL_COMPLETE, |status| status.0);
        if status < CL_COMPLETE {
            self.warnings.give(&format!("the device reported {}", ClError(status)));
        }
        status <= CL_COMPLETE
    }

    fn ns_between(&self, earlier: Marker, later: Marker) -> Option<f64> {
        let [earlier, later] =
            [earlier, later].map(|marker| borrowed(marker).profiling_command_end().ok());
        let ns = later.zip(earlier).filter(|&(later, _)| later > 0);
        if ns.is_none() {
            self.warnings.give("the OpenCL driver gave no times for some work, which is left out of the device time");
        }
        ns.map(|(later, earlier)| later.saturating_sub(earlier) as f64)
    }

    fn recycle(&self, marker: Marker) {
        drop(ManuallyDrop::into_inner(borrowed(marker)));
    }
}
