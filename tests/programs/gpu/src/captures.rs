//! The cases with graph captures.

use crate::tools::*;
use cudarc::driver::{result, sys::CUstreamCaptureMode};
use profiled::{profiled, region};
use std::time::{Duration, Instant};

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
    let _other = is_events().then(|| Gpu::watched(0));
    assert_eq!(capture(&Gpu::unwatched(0)), is_events());
}

pub fn capture_in_an_annotated_function() {
    /// Its names are cudarc's, and its calls must work and mean nothing.
    struct Camera;
    impl Camera {
        fn begin_capture<T>(&self, _frames: T) {}
        fn end_capture(&self, _frames: u32) {}
    }
    #[profiled]
    fn record(gpu: &Gpu) -> bool {
        Camera.begin_capture(&mut |a: u8, b: u8| a + b);
        Camera.begin_capture(1);
        assert_eq!(stringify!(Camera.begin_capture(1)), "Camera.begin_capture(1)");
        gpu.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        for _ in 0..3 {
            Camera.end_capture(1);
            region!("captured");
            gpu.spin(MS);
        }
        // SAFETY: the stream is capturing.
        unsafe { result::stream::end_capture(gpu.stream.cu_stream()) }.is_ok()
    }
    let gpu = Gpu::unwatched(0);
    assert!(record(&gpu));
    std::thread::sleep(Duration::from_millis(1));
    {
        region!("launch");
        gpu.spin(200 * MS);
    }
    assert_charged("launch", 200.0);
}

pub fn launch_beside_a_capture() {
    let (capturing, gpu) = (Gpu::watched(0), Gpu::watched(0));
    capturing.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED).unwrap();
    {
        region!("launch");
        gpu.spin(200 * MS);
    }
    // SAFETY: the stream is capturing.
    unsafe { result::stream::end_capture(capturing.stream.cu_stream()) }.unwrap();
    assert_charged("launch", 200.0);
}

/// One thread watches the stream and opens regions, while another captures on it.
pub fn captures_on_another_thread() {
    let gpu = Gpu::watched(0);
    let spin = |us| {
        let began = Instant::now();
        while began.elapsed() < Duration::from_micros(us) {}
    };
    let fails = |_: &u32| {
        spin(20);
        gpu.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_THREAD_LOCAL).unwrap();
        gpu.spin(0);
        // SAFETY: the stream is capturing.
        unsafe { result::stream::end_capture(gpu.stream.cu_stream()) }.is_err()
    };
    std::thread::scope(|scope| {
        let capturing = scope.spawn(|| (0..20_000).filter(fails).count());
        while !capturing.is_finished() {
            region!("host work");
            spin(5);
        }
        assert_eq!(capturing.join().unwrap(), 0);
    });
}
