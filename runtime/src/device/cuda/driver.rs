//! The driver's library, and what its answers mean.

use crate::os::stderr::Warnings;
use cudarc::driver::sys::{CUcontext, CUevent, CUresult, CUstream};
use libloading::Library;
use std::ptr::null_mut;

/// `libcuda.so` is for linking, and may be a stub. Once loaded, that would answer to this name too.
const NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
const RELAXED_CAPTURE: u32 = 2;

macro_rules! calls {
    ($($field:ident = $($symbol:literal)|+ ($($parameter:ty),*);)*) => {
        pub(super) struct Calls {
            $(pub $field: unsafe extern "C" fn($($parameter),*) -> CUresult,)*
        }

        impl Calls {
            /// The error is a symbol that the driver lacks.
            fn find(library: &Library) -> Result<Calls, &'static str> {
                Ok(Calls {$($field: {
                    let names = [$($symbol),+];
                    // SAFETY: each has the type that NVIDIA documents for all of its names.
                    *names.iter().find_map(|&name| unsafe { library.get(name) }.ok()).ok_or(names[0])?
                },)*})
            }
        }
    };
}

calls! {
    device_count = "cuDeviceGetCount"(*mut i32);
    device = "cuDeviceGet"(*mut i32, i32);
    primary_state = "cuDevicePrimaryCtxGetState"(i32, *mut u32, *mut i32);
    retain_primary = "cuDevicePrimaryCtxRetain"(*mut CUcontext, i32);
    release_primary = "cuDevicePrimaryCtxRelease_v2" | "cuDevicePrimaryCtxRelease"(i32);
    current_context = "cuCtxGetCurrent"(*mut CUcontext);
    wait_for_context = "cuCtxSynchronize"();
    push_context = "cuCtxPushCurrent_v2"(CUcontext);
    pop_context = "cuCtxPopCurrent_v2"(*mut CUcontext);
    is_capturing = "cuStreamIsCapturing"(CUstream, *mut u32);
    exchange_capture_mode = "cuThreadExchangeStreamCaptureMode"(*mut u32);
    context_of = "cuStreamGetCtx"(CUstream, *mut CUcontext);
    flags_of = "cuStreamGetFlags"(CUstream, *mut u32);
    wait_for_stream = "cuStreamSynchronize"(CUstream);
    create_event = "cuEventCreate"(*mut CUevent, u32);
    record_event = "cuEventRecord"(CUevent, CUstream);
    query_event = "cuEventQuery"(CUevent);
    wait_for_event = "cuEventSynchronize"(CUevent);
    elapsed_time = "cuEventElapsedTime_v2" | "cuEventElapsedTime"(*mut f32, CUevent, CUevent);
    destroy_event = "cuEventDestroy_v2"(CUevent);
}

/// The address of a `CUcontext`.
pub type Context = usize;

pub struct Driver {
    pub(super) calls: Calls,
    warnings: &'static Warnings,
    _library: Library,
}

impl Driver {
    /// `None` if there is none that we can use. It does not initialise the driver.
    pub fn load(warnings: &'static Warnings) -> Option<Driver> {
        let open = || {
            // SAFETY: loading the driver runs nothing that the program would not.
            let library = unsafe { Library::new(NAME) }.or(Err("no CUDA driver was found"))?;
            let calls = Calls::find(&library)
                .map_err(|symbol| format!("the CUDA driver is too old (it lacks {symbol})"))?;
            Ok(Driver { calls, warnings, _library: library })
        };
        open()
            .inspect_err(|cause: &String| {
                warnings.give(&format!("{cause}, so CUDA work is not timed"))
            })
            .ok()
    }

    /// Whether a call succeeded. An error from a kernel stays with its context, so the program gets
    /// it from its own next call.
    pub(super) fn succeeded(&self, result: CUresult) -> bool {
        use CUresult::*;
        match result {
            CUDA_SUCCESS => return true,
            CUDA_ERROR_NOT_READY
            | CUDA_ERROR_NOT_INITIALIZED
            | CUDA_ERROR_DEINITIALIZED
            | CUDA_ERROR_INVALID_CONTEXT
            | CUDA_ERROR_CONTEXT_IS_DESTROYED
            | CUDA_ERROR_CAPTURED_EVENT
            | CUDA_ERROR_NO_DEVICE
            | CUDA_ERROR_STUB_LIBRARY => {}
            CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED | CUDA_ERROR_STREAM_CAPTURE_IMPLICIT => {
                self.warnings.give(
                    "a region waited for the device during a graph capture on a stream that is not \
                     watched, which ends the capture; pass the stream to profiled::cuda::watch",
                )
            }
            error => self.warnings.give(&format!("the device reported {error:?}")),
        }
        false
    }

    pub(super) fn current_context(&self) -> Option<Context> {
        let mut context = null_mut();
        // SAFETY: it only writes `context`.
        let result = unsafe { (self.calls.current_context)(&mut context) };
        (self.succeeded(result) && !context.is_null()).then_some(context as Context)
    }

    /// Makes calls in a context, and leaves the thread as it was. The relaxed mode keeps them from
    /// ending a capture elsewhere.
    pub(super) fn within(
        &self,
        context: Context,
        call: impl FnOnce(&Calls) -> CUresult,
    ) -> CUresult {
        let (calls, mut mode) = (&self.calls, RELAXED_CAPTURE);
        // SAFETY: the caller keeps the context alive, and each change is undone.
        unsafe {
            let pushed = self.current_context() != Some(context)
                && self.succeeded((calls.push_context)(context as CUcontext));
            let relaxed = (calls.exchange_capture_mode)(&mut mode) == CUresult::CUDA_SUCCESS;
            let result = call(calls);
            if relaxed {
                (calls.exchange_capture_mode)(&mut mode);
            }
            if pushed {
                (calls.pop_context)(&mut null_mut());
            }
            result
        }
    }
}
