//! A watched stream. Any thread may begin a capture on it at any moment, so the stream itself is never
//! waited for. An event that lands in a capture does no harm, as long as nothing asks about it.

use super::driver::{Calls, Driver};
use crate::device::queue::{Marker, Place, Queue};
use cudarc::driver::CudaStream;
use cudarc::driver::sys::{CUevent, CUresult, CUstream};
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock};

/// The handles up to this one stand for the legacy stream, and the next for the thread's own.
const LEGACY: usize = 1;
const PER_THREAD: usize = 2;
const NON_BLOCKING: u32 = 1;

pub struct WatchedStream {
    handle: usize,
    place: Place,
    /// 0, unless the handle means another stream on each thread.
    thread: usize,
    /// It keeps the stream and its context alive. A raw stream's are the program's to keep.
    owner: Option<Arc<CudaStream>>,
    /// It is read while the handle is in use.
    is_retired: RwLock<bool>,
    driver: &'static Driver,
    spare_events: Mutex<Vec<Marker>>,
}

impl WatchedStream {
    pub fn of_cudarc(stream: &Arc<CudaStream>, driver: &'static Driver) -> Arc<dyn Queue> {
        let context = stream.context().cu_ctx() as usize;
        WatchedStream::shared(stream.cu_stream() as usize, context, Some(stream.clone()), driver)
    }

    /// # Safety
    /// The stream stays valid until it is retired.
    pub unsafe fn of_handle(handle: usize, driver: &'static Driver) -> Option<Arc<dyn Queue>> {
        let mut context = null_mut();
        // SAFETY: the caller's promise.
        let is_known = driver
            .succeeded(unsafe { (driver.calls.context_of)(handle as CUstream, &mut context) });
        is_known.then(|| WatchedStream::shared(handle, context as usize, None, driver))
    }

    fn shared(
        handle: usize,
        context: usize,
        owner: Option<Arc<CudaStream>>,
        driver: &'static Driver,
    ) -> Arc<dyn Queue> {
        let mut flags = 0;
        // SAFETY: the stream is alive, and the call only writes `flags`.
        driver.within(context, |calls| unsafe { (calls.flags_of)(handle as CUstream, &mut flags) });
        Arc::new(WatchedStream {
            handle,
            place: Place {
                context,
                can_capture: handle > LEGACY,
                joins_the_legacy_stream: flags & NON_BLOCKING == 0,
            },
            thread: if handle == PER_THREAD { crate::os::thread::id() } else { 0 },
            owner,
            is_retired: RwLock::new(false),
            driver,
            spare_events: Mutex::default(),
        })
    }

    fn call(&self, call: impl FnOnce(&Calls) -> CUresult) -> CUresult {
        self.driver.within(self.place.context, call)
    }

    /// `None` once the program may have destroyed the stream.
    fn call_on_stream(&self, call: impl FnOnce(&Calls, CUstream) -> CUresult) -> Option<CUresult> {
        let is_retired = self.is_retired.read().unwrap_or_else(PoisonError::into_inner);
        (!*is_retired).then(|| self.call(|calls| call(calls, self.handle as CUstream)))
    }

    fn spare_events(&self) -> MutexGuard<'_, Vec<Marker>> {
        self.spare_events.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn event(marker: Marker) -> CUevent {
    marker.0 as CUevent
}

impl Queue for WatchedStream {
    fn id(&self) -> [usize; 3] {
        [self.place.context, self.handle.max(LEGACY), self.thread]
    }

    fn place(&self) -> Option<Place> {
        Some(self.place)
    }

    fn is_abandoned(&self) -> bool {
        self.owner.as_ref().is_some_and(|stream| Arc::strong_count(stream) == 1)
    }

    fn retire(&self) {
        *self.is_retired.write().unwrap_or_else(PoisonError::into_inner) = true;
    }

    fn is_elsewhere(&self) -> bool {
        self.driver.current_context() != Some(self.place.context)
    }

    fn is_capturing(&self) -> bool {
        let mut status = 0;
        // SAFETY: the stream is alive, and the call only writes `status`.
        let result = self
            .call_on_stream(|calls, stream| unsafe { (calls.is_capturing)(stream, &mut status) });
        // That is the legacy stream's answer while a blocking stream captures.
        status != 0 || result == Some(CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT)
    }

    fn wait(&self) -> bool {
        if let Some(marker) = self.mark() {
            // SAFETY: the event comes from `mark`.
            self.driver
                .succeeded(self.call(|calls| unsafe { (calls.wait_for_event)(event(marker)) }));
            self.recycle(marker);
        }
        true
    }

    fn mark(&self) -> Option<Marker> {
        let (mut event, mut capture) = (self.spare_events().pop().map_or(null_mut(), event), 0);
        // SAFETY: the stream is alive, and the event is made in its context.
        let result = self.call_on_stream(|calls, stream| unsafe {
            if event.is_null() {
                (calls.create_event)(&mut event, 0);
            }
            let result = (calls.record_event)(event, stream);
            (calls.is_capturing)(stream, &mut capture);
            result
        });
        let marker = (!event.is_null()).then_some(Marker(event as usize))?;
        if !result.is_some_and(|result| self.driver.succeeded(result)) || capture != 0 {
            self.recycle(marker);
            return None;
        }
        Some(marker)
    }

    fn is_done(&self, marker: Marker) -> bool {
        // SAFETY: the event comes from `mark`.
        let result = self.call(|calls| unsafe { (calls.query_event)(event(marker)) });
        self.driver.succeeded(result) || result != CUresult::CUDA_ERROR_NOT_READY
    }

    fn ns_between(&self, earlier: Marker, later: Marker) -> Option<f64> {
        let mut ms = 0.0;
        // SAFETY: the events come from `mark`.
        let result = self
            .call(|calls| unsafe { (calls.elapsed_time)(&mut ms, event(earlier), event(later)) });
        self.driver.succeeded(result).then(|| f64::from(ms) * 1e6)
    }

    fn recycle(&self, marker: Marker) {
        self.spare_events().push(marker);
    }
}

impl Drop for WatchedStream {
    fn drop(&mut self) {
        for &marker in self.spare_events().iter() {
            // SAFETY: the event comes from `mark`, and nothing else has it.
            self.call(|calls| unsafe { (calls.destroy_event)(event(marker)) });
        }
    }
}
