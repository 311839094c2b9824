//! A stand-in for `libcuda.so.1`, with two devices, for machines that have no GPU.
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
            (|| -> Outcome { driver().admit()?; unsafe { $body; } Ok(()) })().err().unwrap_or(0)
        }
    )*};
}

unsafe extern "C" {
    safe fn atexit(handler: extern "C" fn()) -> i32;
}

extern "C" fn shut_down() {
    driver().has_shut_down = true;
}

const SPIN: usize = 1;
const FAIL: usize = 2;

fn elapsed_ms(events: [usize; 2]) -> Result<f32, u32> {
    let mut driver = driver();
    let [start, end] = events.map(|handle| {
        let event = driver.event(handle)?;
        (event.has_timing && event.done_at.is_some()).then_some(()).ok_or(INVALID_HANDLE)?;
        Some(driver.ask_about(handle)?.1).filter(|&at| at <= Instant::now()).ok_or(NOT_READY)
    });
    Ok((end? - start?).as_secs_f32() * 1e3)
}

api! {
    fn standInCounts(counts: *mut [u64; 3]) {
        let driver = driver();
        *counts = [driver.waits, driver.events.len() as u64, driver.forbidden_calls]
    }

    fn cuInit(_: u32) {
        std::env::var_os("STAND_IN_HAS_NO_DEVICE").map_or(Ok(()), |_| Err(100_u32))?;
        if !std::mem::replace(&mut driver().is_initialised, true) {
            atexit(shut_down);
        }
    }
    // NVRTC asks for the driver's private interfaces, and does without them.
    fn cuGetExportTable(_: *mut usize, _: usize) { Err(801_u32)? }
    fn cuGetErrorString(_: u32, text: *mut *const c_char) { *text = c"an error".as_ptr() }
    fn cuDeviceGetCount(count: *mut i32) { *count = 2 }
    fn cuDeviceGet(device: *mut i32, ordinal: i32) { *device = ordinal }
    fn cuDeviceGetAttribute(value: *mut i32, _: u32, _: i32) { *value = 0 }
    fn cuDevicePrimaryCtxRetain(context: *mut usize, device: i32) {
        *context = device as usize + 1;
        driver().retained[*context] += 1
    }
    fn cuDevicePrimaryCtxRelease_v2(device: i32) { driver().retained[device as usize + 1] -= 1 }
    fn cuDevicePrimaryCtxGetState(device: i32, _: *mut u32, is_active: *mut i32) {
        *is_active = i32::from(driver().retained[device as usize + 1] > 0)
    }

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

    fn cuStreamCreate(stream: *mut usize, flags: u32) {
        let mut driver = driver();
        *stream = FIRST_HANDLE + driver.streams.len();
        driver.streams.push(Stream::new(current()?, flags))
    }
    fn cuStreamDestroy_v2(stream: usize) {
        let mut driver = driver();
        let index = driver.stream_index(stream)?;
        driver.streams[index].is_destroyed = true
    }
    fn cuStreamGetCtx(stream: usize, context: *mut usize) {
        let mut driver = driver();
        let index = driver.stream_index(stream)?;
        *context = driver.streams[index].context
    }
    fn cuStreamGetFlags(stream: usize, flags: *mut u32) {
        let mut driver = driver();
        let index = driver.stream_index(stream)?;
        *flags = driver.streams[index].flags
    }
    fn cuStreamWaitEvent(stream: usize, event: usize, _: u32) {
        let mut driver = driver();
        let (index, done_at) = (driver.use_stream(stream)?, driver.event(event)?.done_at);
        let idle_at = &mut driver.streams[index].idle_at;
        *idle_at = done_at.map_or(*idle_at, |done_at| done_at.max(*idle_at))
    }
    fn cuStreamSynchronize(stream: usize) {
        let mut driver = driver();
        let index = driver.use_stream(stream)?;
        driver.conflict(|theirs, _, _| theirs == index).and(driver.potentially_unsafe())?;
        let (context, idle_at) = (driver.streams[index].context, driver.streams[index].idle_at);
        drop(driver);
        wait(context, idle_at)?
    }
    fn cuLaunchHostFunc(stream: usize, function: extern "C" fn(usize), data: usize) {
        let mut driver = driver();
        let index = driver.use_stream(stream)?;
        let due = driver.streams[index].idle_at;
        std::thread::spawn(move || {
            std::thread::sleep(due.saturating_duration_since(Instant::now()));
            IS_IN_A_HOST_FUNCTION.set(true);
            function(data);
            // It keeps this frame on the stack, as a driver's loop would be.
            std::hint::black_box(());
        })
    }

    fn cuStreamBeginCapture_v2(stream: usize, mode: u32) {
        let mut driver = driver();
        let index = driver.stream_index(stream)?;
        driver.captures += 1;
        driver.streams[index].capture = Some(Capture { id: driver.captures, mode, thread: std::thread::current().id(), is_valid: true })
    }
    fn cuStreamEndCapture(stream: usize, graph: *mut usize) {
        let mut driver = driver();
        let index = driver.stream_index(stream)?;
        *graph = 0;
        driver.streams[index].capture.take().filter(|capture| capture.is_valid).ok_or(CAPTURE_INVALIDATED)?
    }
    #[cfg(not(feature = "old"))]
    fn cuStreamIsCapturing(stream: usize, status: *mut u32) {
        let mut driver = driver();
        let index = driver.stream_index(stream)?;
        driver.joined(index).iter().all(|&other| driver.streams[other].capture.is_none()).then_some(()).ok_or(CAPTURE_IMPLICIT)?;
        *status = driver.streams[index].capture.as_ref().map_or(0, |capture| 2 - u32::from(capture.is_valid))
    }
    #[cfg(not(feature = "old"))]
    fn cuThreadExchangeStreamCaptureMode(mode: *mut u32) { *mode = CAPTURE_MODE.replace(*mode) }

    fn cuEventCreate(event: *mut usize, flags: u32) {
        let mut driver = driver();
        *event = FIRST_HANDLE + driver.events.len();
        driver.events.push(Event { context: current()?, has_timing: flags & 2 == 0, done_at: None, captured_by: None, is_destroyed: false })
    }
    fn cuEventDestroy_v2(event: usize) { driver().event(event)?.is_destroyed = true }
    fn cuEventRecord(event: usize, stream: usize) {
        let mut driver = driver();
        let index = driver.use_stream(stream)?;
        let Stream { context, idle_at, ref capture, .. } = driver.streams[index];
        let captured_by = capture.as_ref().map(|capture| capture.id);
        driver.health(context)?;
        let event = Some(driver.event(event)?).filter(|event| event.context == context).ok_or(INVALID_HANDLE)?;
        (event.done_at, event.captured_by) = (Some(idle_at), captured_by)
    }
    fn cuEventQuery(event: usize) { (driver().ask_about(event)?.1 <= Instant::now()).then_some(()).ok_or(NOT_READY)? }
    fn cuEventSynchronize(event: usize) {
        let (context, done_at) = driver().ask_about(event)?;
        wait(context, done_at)?
    }
    fn cuEventElapsedTime(ms: *mut f32, start: usize, end: usize) { *ms = elapsed_ms([start, end])? }
    // Drivers before 12.8 lack this name.
    fn cuEventElapsedTime_v2(ms: *mut f32, start: usize, end: usize) { *ms = elapsed_ms([start, end])? }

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
