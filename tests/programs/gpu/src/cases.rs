//! Each case runs in a process of its own. It asserts what it can see, and may print a figure.

use cudarc::driver::sys::{self, CUevent_flags, CUstreamCaptureMode};
use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg, result};
use profiled::{cuda, region};
use std::sync::Arc;
use std::time::{Duration, Instant};

const MS: u64 = 1_000_000;

struct Gpu {
    stream: Arc<CudaStream>,
    kernels: [CudaFunction; 2],
}

impl Gpu {
    fn unwatched(ordinal: usize) -> Gpu {
        let context = CudaContext::new(ordinal).unwrap();
        let module = context.load_module(include_str!("kernels.ptx").into()).unwrap();
        let gpu = Gpu {
            stream: context.new_stream().unwrap(),
            kernels: ["spin", "fail"].map(|name| module.load_function(name).unwrap()),
        };
        gpu.spin(0);
        gpu.stream.synchronize().unwrap();
        gpu
    }

    fn watched(ordinal: usize) -> Gpu {
        let gpu = Gpu::unwatched(ordinal);
        cuda::watch(&gpu.stream);
        gpu
    }

    fn launch(&self, kernel: usize, ns: u64) {
        let one_thread =
            LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: both kernels take one `u64` and touch no memory.
        unsafe { self.stream.launch_builder(&self.kernels[kernel]).arg(&ns).launch(one_thread) }
            .unwrap();
    }

    fn spin(&self, ns: u64) {
        self.launch(0, ns);
    }
}

fn is_events() -> bool {
    std::env::var("PROFILED_DEVICE").is_ok_and(|mode| mode == "events")
}

/// What a region at the end of a path was charged, in the mode's own column.
fn charged_ms(name: &str) -> f64 {
    let profile = profiled::snapshot();
    let row = profile.iter().find(|row| row.name == name).unwrap();
    1e3 * if is_events() { row.device.unwrap() } else { row.total }.as_secs_f64()
}

/// The kernels are 200 ms apart in what they could be mistaken for, so a busy host does not matter.
#[track_caller]
fn assert_charged(name: &str, ms: f64) {
    let charged = charged_ms(name);
    assert!(
        (0.98 * ms..ms + 150.0).contains(&charged),
        "{name} was charged {charged} ms, not {ms}"
    );
}

/// How many waits and events the stand-in has seen; a real driver does not count them.
fn counts() -> Option<[u64; 2]> {
    let [mut waits, mut events] = [0; 2];
    // SAFETY: only the stand-in has the symbol, with this type.
    unsafe {
        let library = libloading::Library::new("libcuda.so").ok()?;
        library.get::<unsafe extern "C" fn(&mut u64, &mut u64) -> u32>("standInCounts").ok()?(
            &mut waits,
            &mut events,
        );
    }
    Some([waits, events])
}

fn current_context() -> usize {
    result::ctx::get_current().unwrap().map_or(0, |context| context as usize)
}

fn devices() -> usize {
    CudaContext::device_count().unwrap() as usize
}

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

fn capture(gpu: &Gpu) -> bool {
    let in_a_region = || {
        gpu.stream.context().bind_to_thread().unwrap();
        std::thread::sleep(Duration::from_millis(1));
        region!("during the capture");
    };
    (0..3).for_each(|_| (gpu.spin(MS), in_a_region()).1);
    gpu.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
    gpu.spin(MS);
    in_a_region();
    std::thread::scope(|scope| scope.spawn(in_a_region).join().unwrap());
    // SAFETY: the stream is capturing.
    unsafe { result::stream::end_capture(gpu.stream.cu_stream()) }.is_ok()
}

pub fn watched_capture() {
    assert!(capture(&Gpu::watched(0)));
}

pub fn unwatched_capture() {
    let (_other, gpu) = (Gpu::watched(0), Gpu::unwatched(0));
    assert_eq!(capture(&gpu), is_events());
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

/// Prints waits for each 1,000 calls.
pub fn hot_host_regions() {
    let (_gpu, before) = (Gpu::watched(0), counts());
    for _ in 0..100_000 {
        region!("tiny");
    }
    if let Some(([before, _], [after, _])) = before.zip(counts()) {
        assert!(after - before < 100, "{} waits", after - before);
        println!("{:.3} waits in 1,000 calls", (after - before) as f64 / 100.0);
    }
}

pub fn events_never_block() {
    let (gpu, before) = (Gpu::watched(0), counts());
    for _ in 0..30_000 {
        region!("launch");
        gpu.spin(20_000);
    }
    if let Some(([before, _], [after, events])) = before.zip(counts()) {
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
