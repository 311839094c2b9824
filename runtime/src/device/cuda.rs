//! CUDA, through cudarc's `sys` calls. Its safe wrappers would rebind the thread's context, and
//! take an error that the program has yet to see.

use super::queue::{Marker, Queue};
use crate::os::stderr::Warnings;
use cudarc::driver::CudaStream;
use cudarc::driver::sys::{self, CUcontext, CUevent, CUresult};
use libloading::Library;
use std::ptr::null_mut;
use std::sync::{Arc, Mutex, PoisonError};

const NAMES: &[&str] =
    if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so", "libcuda.so.1"] };

/// All that we call through cudarc, which panics on a symbol that the driver lacks.
const SYMBOLS: [&str; 11] = [
    "cuCtxGetCurrent",
    "cuCtxSynchronize",
    "cuCtxPushCurrent_v2",
    "cuCtxPopCurrent_v2",
    "cuStreamIsCapturing",
    "cuStreamSynchronize",
    "cuThreadExchangeStreamCaptureMode",
    "cuEventCreate",
    "cuEventRecord",
    "cuEventQuery",
    "cuEventDestroy_v2",
];

type ElapsedTime = unsafe extern "C" fn(*mut f32, CUevent, CUevent) -> CUresult;

pub struct Driver {
    /// Its name depends on the driver's version, and cudarc knows only one of them.
    elapsed_time: ElapsedTime,
    warnings: &'static Warnings,
    _library: Library,
}

fn open(warnings: &'static Warnings) -> Result<Driver, String> {
    // SAFETY: this is the library that cudarc loads, and the one symbol that is called is given
    // the type that NVIDIA documents for both of its names.
    unsafe {
        let library = NAMES
            .iter()
            .find_map(|name| Library::new(*name).ok())
            .ok_or("no CUDA driver was found")?;
        let too_old = |symbol| format!("the CUDA driver is too old (it lacks {symbol})");
        if let Some(missing) =
            SYMBOLS.into_iter().find(|symbol| library.get::<*const ()>(*symbol).is_err())
        {
            return Err(too_old(missing));
        }
        let found = ["cuEventElapsedTime_v2", "cuEventElapsedTime"]
            .into_iter()
            .find_map(|name| library.get(name).ok());
        let elapsed_time: ElapsedTime = *found.ok_or_else(|| too_old("cuEventElapsedTime"))?;
        Ok(Driver { elapsed_time, warnings, _library: library })
    }
}

impl Driver {
    /// `None` if there is none that we can use. It does not initialise the driver.
    pub(super) fn load(warnings: &'static Warnings) -> Option<Driver> {
        let failed = |cause: &String| warnings.give(&format!("{cause}, so CUDA work is not timed"));
        open(warnings).inspect_err(failed).ok()
    }

    /// Whether a call succeeded. An error from a kernel stays with its context, so the program gets
    /// it from its own next call.
    fn succeeded(&self, result: CUresult) -> bool {
        use CUresult::*;
        match result {
        CUDA_SUCCESS => return true,
        CUDA_ERROR_NOT_READY
        | CUDA_ERROR_NOT_INITIALIZED
        | CUDA_ERROR_DEINITIALIZED
        | CUDA_ERROR_INVALID_CONTEXT
        | CUDA_ERROR_CONTEXT_IS_DESTROYED
        | CUDA_ERROR_NO_DEVICE
        | CUDA_ERROR_STUB_LIBRARY => {}
        CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED | CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => self.warnings.give(
            "a region waited for the device during a graph capture on a stream that is not watched, \
             which ends the capture; pass the stream to profiled::cuda::watch",
        ),
        error => self.warnings.give(&format!("the device reported {error:?}")),
    }
        false
    }

    fn current_context(&self) -> Option<CUcontext> {
        let mut context = null_mut();
        // SAFETY: it only writes `context`.
        let result = unsafe { sys::cuCtxGetCurrent(&mut context) };
        (self.succeeded(result) && !context.is_null()).then_some(context)
    }

    /// Returns whether the thread has one.
    pub(super) fn wait_for_current_context(&self) -> bool {
        // SAFETY: the call has no arguments.
        let wait = |_: &_| _ = self.succeeded(unsafe { sys::cuCtxSynchronize() });
        self.current_context().inspect(wait).is_some()
    }
}

pub struct WatchedStream {
    stream: Arc<CudaStream>,
    driver: &'static Driver,
    spare_events: Mutex<Vec<Marker>>,
}

impl WatchedStream {
    pub fn shared(stream: &Arc<CudaStream>, driver: &'static Driver) -> Arc<dyn Queue> {
        Arc::new(WatchedStream { stream: stream.clone(), driver, spare_events: Mutex::default() })
    }

    /// Makes a call in the stream's context, and leaves the thread as it was. The relaxed mode
    /// keeps the call from ending a capture elsewhere.
    fn call(&self, call: impl FnOnce() -> CUresult) -> CUresult {
        let context = self.stream.context().cu_ctx();
        let mut mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
        // SAFETY: the stream keeps its context alive, and each change is undone.
        unsafe {
            let pushed = self.driver.current_context() != Some(context)
                && self.driver.succeeded(sys::cuCtxPushCurrent_v2(context));
            let relaxed =
                sys::cuThreadExchangeStreamCaptureMode(&mut mode) == CUresult::CUDA_SUCCESS;
            let result = call();
            if relaxed {
                sys::cuThreadExchangeStreamCaptureMode(&mut mode);
            }
            if pushed {
                sys::cuCtxPopCurrent_v2(&mut null_mut());
            }
            result
        }
    }

    fn spare_events(&self) -> std::sync::MutexGuard<'_, Vec<Marker>> {
        self.spare_events.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn event(marker: Marker) -> CUevent {
    marker.0 as CUevent
}

impl Queue for WatchedStream {
    fn id(&self) -> (usize, usize) {
        (self.stream.context().cu_ctx() as usize, self.stream.cu_stream() as usize)
    }

    fn is_abandoned(&self) -> bool {
        Arc::strong_count(&self.stream) == 1
    }

    fn is_current(&self) -> Option<bool> {
        Some(self.driver.current_context() == Some(self.stream.context().cu_ctx()))
    }

    fn is_capturing(&self) -> bool {
        let none = sys::CUstreamCaptureStatus::CU_STREAM_CAPTURE_STATUS_NONE;
        let mut status = none;
        // SAFETY: the stream is alive, and the call only writes `status`.
        let result =
            self.call(|| unsafe { sys::cuStreamIsCapturing(self.stream.cu_stream(), &mut status) });
        // That is the legacy stream's answer while a blocking stream captures.
        status != none || result == CUresult::CUDA_ERROR_STREAM_CAPTURE_IMPLICIT
    }

    fn wait(&self) -> bool {
        // SAFETY: the stream is alive.
        self.driver
            .succeeded(self.call(|| unsafe { sys::cuStreamSynchronize(self.stream.cu_stream()) }));
        true
    }

    fn mark(&self) -> Option<Marker> {
        let mut event = self.spare_events().pop().map_or(null_mut(), event);
        // SAFETY: the stream is alive, and the event is made in its context.
        let result = self.call(|| unsafe {
            if event.is_null() {
                sys::cuEventCreate(&mut event, sys::CUevent_flags::CU_EVENT_DEFAULT as u32);
            }
            sys::cuEventRecord(event, self.stream.cu_stream())
        });
        let marker = (!event.is_null()).then_some(Marker(event as usize))?;
        if !self.driver.succeeded(result) {
            self.recycle(marker);
            return None;
        }
        Some(marker)
    }

    fn is_done(&self, marker: Marker) -> bool {
        // SAFETY: the event comes from `mark`.
        let result = self.call(|| unsafe { sys::cuEventQuery(event(marker)) });
        self.driver.succeeded(result) || result != CUresult::CUDA_ERROR_NOT_READY
    }

    fn ns_between(&self, earlier: Marker, later: Marker) -> Option<f64> {
        let (driver, mut ms) = (self.driver, 0.0);
        // SAFETY: the events come from `mark`.
        let result =
            self.call(|| unsafe { (driver.elapsed_time)(&mut ms, event(earlier), event(later)) });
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
            self.call(|| unsafe { sys::cuEventDestroy_v2(event(marker)) });
        }
    }
}
