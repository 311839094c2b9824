//! Each case runs in a process of its own. It asserts what it can see, and may print a figure.

use crate::tools::*;
use cudarc::driver::CudaContext;
use cudarc::driver::sys::{self, CUevent_flags};
use profiled::{cuda, region};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

pub fn launch_and_wait() {
    // The default mode needs no watching.
    let gpu = if is_events() { Gpu::watched(0) } else { Gpu::unwatched(0) };
    region!("outer");
    gpu.spin(200 * MS);
    {
        region!("launch");
        gpu.spin(200 * MS);
    }
    {
        region!("wait");
        gpu.stream.synchronize().unwrap();
    }
    assert_charged("launch", 200.0);
    assert_charged("wait", 0.0);
}

pub fn opted_out() {
    let gpu = Gpu::watched(0);
    let is_off = std::env::var("PROFILED_DEVICE").is_ok_and(|mode| mode == "off");
    {
        let _region =
            if is_off { profiled::start!("launch") } else { profiled::start!("launch", host) };
        gpu.spin(200 * MS);
    }
    assert_charged("launch", 0.0);
}

pub fn several_streams_and_devices() {
    let gpus = [Gpu::watched(0), Gpu::watched(0), Gpu::watched(devices() - 1)];
    for (index, gpu) in gpus.iter().enumerate() {
        region!("launch", by = index);
        gpu.spin(200 * MS);
        // Another device is current when the region ends.
        gpus[2 - index].stream.context().bind_to_thread().unwrap();
    }
    {
        region!("wait");
        gpus.iter().for_each(|gpu| gpu.stream.synchronize().unwrap());
    }
    (0..3).for_each(|index| assert_charged(&format!("launch[index={index}]"), 200.0));
    assert_charged("wait", 0.0);
}

pub fn contexts_are_left_alone() {
    let gpu = Gpu::watched(0);
    let in_a_region = || {
        let before = current_context();
        std::thread::sleep(Duration::from_millis(1));
        region!("host work");
        assert_eq!(current_context(), before);
        before
    };
    assert_eq!(std::thread::spawn(in_a_region).join().unwrap(), 0);
    std::thread::spawn(move || {
        let own = Gpu::watched(devices() - 1);
        assert_eq!(in_a_region(), own.stream.context().cu_ctx() as usize);
        region!("on a thread");
        own.spin(200 * MS);
    })
    .join()
    .unwrap();
    assert_charged("on a thread", 200.0);
    drop(gpu);
}

/// With the toolkit's stubs on the library path, the program must still get the real driver.
pub fn driver_is_found_by_the_program() {
    region!("before CUDA");
    // SAFETY: the function has this type.
    let code = unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        driver.get::<unsafe extern "C" fn(u32) -> u32>("cuInit").unwrap()(0)
    };
    assert_eq!(code, 0);
}

pub fn two_devices_on_one_thread() {
    let gpus = [Gpu::unwatched(0), Gpu::unwatched(devices() - 1)];
    {
        region!("launch");
        gpus[0].spin(200 * MS);
        gpus[1].spin(MS);
    }
    {
        region!("wait");
        gpus[0].stream.synchronize().unwrap();
    }
    assert_charged("launch", 200.0);
    assert_charged("wait", 0.0);
}

fn on_two_streams(is_chained: bool) {
    let (gpus, began) = ([Gpu::watched(0), Gpu::watched(0)], Instant::now());
    {
        region!("step");
        for gpu in &gpus {
            region!("launch");
            is_chained.then(|| gpu.stream.join(&gpus[0].stream).unwrap());
            gpu.spin(200 * MS);
        }
        gpus[0].stream.context().synchronize().unwrap();
    }
    let (charged, elapsed) = (charged_ms("step"), 1e3 * began.elapsed().as_secs_f64());
    let least = if is_chained { 392.0 } else { 196.0 };
    assert!((least..=1.02 * elapsed).contains(&charged), "{charged} ms of {elapsed}");
}

pub fn overlapping_streams() {
    on_two_streams(false);
}

pub fn chained_streams() {
    on_two_streams(true);
}

pub fn default_stream_beside_a_watched_one() {
    let mut gpu = Gpu::watched(0);
    let _watched =
        std::mem::replace(&mut gpu.stream, Gpu::unwatched(0).stream.context().default_stream());
    {
        region!("launch");
        gpu.spin(200 * MS);
    }
    assert_charged("launch", 200.0);
}

pub fn raw_stream() {
    let (gpu, other) = (Gpu::unwatched(0), Gpu::unwatched(0));
    // SAFETY: the stream outlives its watch, and the other keeps the context.
    let raw = unsafe { cuda::RawStream::new(gpu.stream.cu_stream()) };
    cuda::watch(&raw);
    {
        region!("launch");
        gpu.spin(200 * MS);
    }
    cuda::unwatch(&raw);
    drop(gpu);
    std::thread::sleep(Duration::from_millis(1));
    region!("afterwards");
    assert_charged("launch", 200.0);
    drop(other);
}

pub fn watches_end_with_their_thread() {
    let gpu = Arc::new(Gpu::unwatched(0));
    let on_a_thread = |work: fn(&Gpu)| {
        let gpu = gpu.clone();
        std::thread::spawn(move || work(&gpu)).join().unwrap();
    };
    on_a_thread(|gpu| cuda::watch(&gpu.stream));
    on_a_thread(|others| {
        let _own = Gpu::watched(0);
        region!("idle");
        others.spin(200 * MS);
    });
    assert_charged("idle", 0.0);
}

pub fn host_function() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    extern "C" fn callback(_: *mut std::ffi::c_void) {
        profiled::start!("callback").stop();
        HAS_RUN.store(true, SeqCst);
    }
    let gpu = Gpu::watched(0);
    region!("launch");
    gpu.spin(MS);
    // SAFETY: the function takes no data.
    unsafe { sys::cuLaunchHostFunc(gpu.stream.cu_stream(), Some(callback), std::ptr::null_mut()) }
        .result()
        .unwrap();
    while !HAS_RUN.load(SeqCst) {
        std::thread::yield_now();
    }
    counts().inspect(|[.., forbidden]| assert_eq!(*forbidden, 0));
}

pub fn nothing_watched() {
    let gpu = Gpu::unwatched(0);
    region!("launch");
    gpu.spin(MS);
}

pub fn kernel_error() {
    let gpu = Gpu::watched(0);
    {
        region!("launch");
        gpu.launch(1, MS);
    }
    assert_eq!(gpu.stream.synchronize().unwrap_err().0, sys::CUresult::CUDA_ERROR_LAUNCH_FAILED);
}

pub fn host_only() {
    region!("host work");
    std::thread::sleep(Duration::from_millis(1));
}

pub fn no_device() {
    region!("host work");
    assert!(CudaContext::new(0).is_err());
}

/// Prints waits for each 1,000 calls. A launch would fit in any interruption of the thread, and so each
/// causes a wait: the figure is that of the least disturbed batch.
pub fn hot_host_regions() {
    let _gpu = Gpu::watched(0);
    let batch = |_| {
        let [before, ..] = counts()?;
        for _ in 0..100_000 {
            region!("tiny");
        }
        Some(counts()?[0] - before)
    };
    if let Some(waits) = (0..20).filter_map(batch).min() {
        assert!(waits < 100, "{waits} waits");
        println!("{:.3} waits in 1,000 calls", waits as f64 / 100.0);
    }
}

pub fn events_never_block() {
    let (gpu, before) = (Gpu::watched(0), counts());
    for _ in 0..30_000 {
        region!("launch");
        gpu.spin(20_000);
    }
    if let Some(([before, ..], [after, events, _])) = before.zip(counts()) {
        assert!(after == before && events < 5_000, "{} waits, {events} events", after - before);
        println!("no wait, {events} events");
    }
}

/// Prints how far the profiler is from events placed by hand around 1 ms kernels, in per cent.
pub fn accuracy() {
    let gpu = Gpu::watched(0);
    let event = || gpu.stream.record_event(Some(CUevent_flags::CU_EVENT_DEFAULT)).unwrap();
    let bracketed = (0..500).map(|_| (event(), gpu.spin(MS), event())).collect::<Vec<_>>();
    let by_hand: f64 =
        bracketed.iter().map(|(start, (), end)| f64::from(start.elapsed_ms(end).unwrap())).sum();
    for _ in 0..500 {
        region!("launch");
        gpu.spin(MS);
    }
    println!("{:.2}", 100.0 * (charged_ms("launch") / by_hand - 1.0).abs());
}

/// Prints how much regions slow a loop of 50 µs kernels, in per cent.
pub fn slow_down() {
    let gpu = Gpu::watched(0);
    let time = |launch: &dyn Fn()| {
        let batch = |_| {
            let began = Instant::now();
            (0..2_000).for_each(|_| launch());
            gpu.stream.synchronize().unwrap();
            began.elapsed()
        };
        (0..5).map(batch).min().unwrap().as_secs_f64()
    };
    let bare = time(&|| gpu.spin(50_000));
    let annotated = time(&|| {
        region!("launch");
        gpu.spin(50_000);
    });
    println!("{:.2}", 100.0 * (annotated / bare - 1.0));
}
