//! A stand-in for `libcuda.so`, with two devices, for machines that have no GPU.
//!
//! A kernel named `spin` takes as many nanoseconds as its one argument says, and `fail` then meets
//! an error. Any other does nothing. `STAND_IN_HAS_NO_DEVICE` makes `cuInit` fail.

#![allow(non_snake_case)]
#![cfg_attr(feature = "old", allow(dead_code, unused_imports))]

mod model;

use model::*;
use std::ffi::{CStr, c_char};
use std::time::{Duration, Instant};

macro_rules! api {
    ($($(#[$attribute:meta])* fn $name:ident($($parameter:tt: $type:ty),*) $body:block)*) => {$(
        $(#[$attribute])*
        #[unsafe(no_mangle)]
        #[allow(unused_unsafe, clippy::redundant_closure_call)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> u32 {
            // SAFETY: callers pass valid pointers, as to the real driver.
            (|| -> Outcome { unsafe { $body; } Ok(()) })().err().unwrap_or(0)
        }
    )*};
}

const SPIN: usize = 1;
const FAIL: usize = 2;

api! {
    fn standInCounts(waits: *mut u64, events: *mut u64) {
        let driver = driver();
        (*waits, *events) = (driver.waits, driver.events.len() as u64)
    }

    fn cuInit(_: u32) {
        std::env::var_os("STAND_IN_HAS_NO_DEVICE").map_or(Ok(()), |_| Err(100_u32))?;
        driver().is_initialised = true
    }
    fn cuGetErrorString(_: u32, text: *mut *const c_char) { *text = c"an error".as_ptr() }
    fn cuDeviceGetCount(count: *mut i32) { *count = 2 }
    fn cuDeviceGet(device: *mut i32, ordinal: i32) { *device = ordinal }
    fn cuDeviceGetAttribute(value: *mut i32, _: u32, _: i32) { *value = 0 }
    fn cuDevicePrimaryCtxRetain(context: *mut usize, device: i32) { *context = device as usize + 1 }
    fn cuDevicePrimaryCtxRelease_v2(_: i32) {}

    fn cuCtxGetCurrent(context: *mut usize) {
        driver().is_initialised.then_some(()).ok_or(NOT_INITIALIZED)?;
        *context = current().unwrap_or(0)
    }
    fn cuCtxSetCurrent(context: usize) {
        _ = CONTEXTS.try_with(|stack| {
            stack.borrow_mut().pop();
            stack.borrow_mut().push(context);
        })
    }
    fn cuCtxPushCurrent_v2(context: usize) { _ = CONTEXTS.try_with(|stack| stack.borrow_mut().push(context)) }
    fn cuCtxPopCurrent_v2(_: *mut usize) { _ = CONTEXTS.try_with(|stack| stack.borrow_mut().pop()) }
    fn cuCtxSynchronize() {
        let (context, mut driver) = (current()?, driver());
        driver.conflict(|_, theirs, _| theirs == context)?;
        let idle_at = driver.streams.iter().filter(|stream| stream.context == context).map(|stream| stream.idle_at).max();
        drop(driver);
        wait(context, idle_at.unwrap())?
    }

    fn cuStreamCreate(stream: *mut usize, _: u32) {
        let mut driver = driver();
        *stream = FIRST_HANDLE + driver.streams.len();
        driver.streams.push(Stream { context: current()?, idle_at: Instant::now(), capture: None })
    }
    fn cuStreamDestroy_v2(_: usize) {}
    fn cuStreamWaitEvent(_: usize, _: usize, _: u32) {}
    fn cuStreamSynchronize(stream: usize) {
        let mut driver = driver();
        let index = driver.stream_index(stream)?;
        driver.conflict(|theirs, _, _| theirs == index).and(driver.potentially_unsafe())?;
        let (context, idle_at) = (driver.streams[index].context, driver.streams[index].idle_at);
        drop(driver);
        wait(context, idle_at)?
    }

    fn cuStreamBeginCapture_v2(stream: usize, mode: u32) {
        driver().streams[stream - FIRST_HANDLE].capture = Some(Capture { mode, thread: std::thread::current().id(), is_valid: true })
    }
    fn cuStreamEndCapture(stream: usize, graph: *mut usize) {
        *graph = 0;
        driver().streams[stream - FIRST_HANDLE].capture.take().filter(|capture| capture.is_valid).ok_or(CAPTURE_INVALIDATED)?
    }
    #[cfg(not(feature = "old"))]
    fn cuStreamIsCapturing(stream: usize, status: *mut u32) {
        let driver = driver();
        *status = driver.streams[driver.stream_index(stream)?].capture.as_ref().map_or(0, |capture| 2 - u32::from(capture.is_valid))
    }
    #[cfg(not(feature = "old"))]
    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32) { *mode = CAPTURE_MODE.replace(*mode) }

    fn cuEventCreate(event: *mut usize, flags: u32) {
        let mut driver = driver();
        *event = FIRST_HANDLE + driver.events.len();
        driver.events.push(Event { context: current()?, has_timing: flags & 2 == 0, done_at: None, captured_by: None })
    }
    fn cuEventDestroy_v2(_: usize) {}
    fn cuEventRecord(event: usize, stream: usize) {
        let mut driver = driver();
        let index = driver.stream_index(stream)?;
        let Stream { context, idle_at, ref capture } = driver.streams[index];
        let captured_by = capture.is_some().then_some(index);
        driver.health(context)?;
        let event = Some(&mut driver.events[event - FIRST_HANDLE]).filter(|event| event.context == context).ok_or(INVALID_HANDLE)?;
        (event.done_at, event.captured_by) = (Some(idle_at.max(Instant::now())), captured_by)
    }
    fn cuEventQuery(event: usize) {
        let mut driver = driver();
        let Event { context, done_at, captured_by, .. } = driver.events[event - FIRST_HANDLE];
        driver.conflict(|stream, _, _| Some(stream) == captured_by).or(Err(CAPTURED_EVENT))?;
        driver.potentially_unsafe().and(driver.health(context))?;
        done_at.is_none_or(|at| at <= Instant::now()).then_some(()).ok_or(NOT_READY)?
    }
    fn cuEventSynchronize(event: usize) {
        let Event { context, done_at, .. } = driver().events[event - FIRST_HANDLE];
        wait(context, done_at.unwrap_or_else(Instant::now))?
    }
    // Drivers before 12.8 have only this name for it.
    fn cuEventElapsedTime(ms: *mut f32, start: usize, end: usize) {
        let driver = driver();
        let [start, end] = [start, end].map(|event| &driver.events[event - FIRST_HANDLE]).map(|event| event.done_at.filter(|_| event.has_timing));
        let (start, end) = start.zip(end).ok_or(INVALID_HANDLE)?;
        (start.max(end) <= Instant::now()).then_some(()).ok_or(NOT_READY)?;
        *ms = (end - start).as_secs_f32() * 1e3
    }

    fn cuModuleLoadData(module: *mut usize, _: usize) { *module = 1 }
    fn cuModuleUnload(_: usize) {}
    fn cuModuleGetFunction(function: *mut usize, _: usize, name: *const c_char) {
        *function = [c"spin", c"fail"].iter().position(|&known| known == CStr::from_ptr(name)).map_or(FAIL + 1, |at| SPIN + at)
    }
    fn cuLaunchKernel(function: usize, _: u32, _: u32, _: u32, _: u32, _: u32, _: u32, _: u32, stream: usize, arguments: *const *const u64, _: usize) {
        let ns = if function <= FAIL { **arguments } else { 0 };
        driver().launch(stream, Duration::from_nanos(ns), function == FAIL)?
    }

    fn cuMemAlloc_v2(address: *mut *mut u8, size: usize) { *address = vec![0; size].leak().as_mut_ptr() }
    fn cuMemFree_v2(_: usize) {}
    fn cuMemsetD8Async(address: *mut u8, value: u8, size: usize, _: usize) { address.write_bytes(value, size) }
    fn cuMemcpyHtoDAsync_v2(to: *mut u8, from: *const u8, size: usize, _: usize) { to.copy_from(from, size) }
    fn cuMemcpyDtoHAsync_v2(to: *mut u8, from: *const u8, size: usize, _: usize) { to.copy_from(from, size) }
}
