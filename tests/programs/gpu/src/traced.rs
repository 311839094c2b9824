//! The cases of `PROFILED_DEVICE=kernels`. None watches a stream.

use crate::tools::*;
use cudarc::driver::sys::{CUgraphInstantiate_flags, CUstreamCaptureMode};
use profiled::{phase, region};
use std::time::{Duration, Instant};

#[track_caller]
fn assert_ran(path: &[&str], calls: u64, ms: f64) {
    let profile = profiled::snapshot();
    let row = profile.get(path).unwrap_or_else(|| panic!("no {path:?} in {profile}"));
    let measured = 1e3 * row.device.unwrap().as_secs_f64();
    assert_eq!(row.calls, calls, "{profile}");
    assert!((measured - ms).abs() <= 0.02 * ms + 0.5, "{measured} ms, not {ms}, in {profile}");
}

pub fn kernels_by_name() {
    let (gpu, mut launching) = (Gpu::unwatched(0), Duration::MAX);
    for level in [0, 1, 0] {
        region!("advance", by = level);
        let began = Instant::now();
        {
            region!("flux");
            gpu.spin(100 * MS);
        }
        launching = launching.min(began.elapsed());
        gpu.launch(OF_CPP, (10 + 10 * level) * MS);
    }
    assert!(launching < Duration::from_millis(100), "a region has waited");
    assert_ran(&["advance[level=0]"], 2, 220.0);
    assert_ran(&["advance[level=0]", "flux", "gpu: spin"], 2, 200.0);
    assert_ran(&["advance[level=0]", "gpu: mesh::spin<2>"], 2, 20.0);
    assert_ran(&["advance[level=1]", "gpu: mesh::spin<2>"], 1, 20.0);
}

pub fn copies_and_fills() {
    let gpu = Gpu::unwatched(0);
    region!("exchange");
    let mut on_device = gpu.stream.alloc_zeros::<u8>(1 << 20).unwrap();
    for _ in 0..3 {
        gpu.stream.memcpy_htod(&vec![7; 1 << 20], &mut on_device).unwrap();
    }
    assert_eq!(gpu.stream.clone_dtoh(&on_device).unwrap()[0], 7);
    let profile = profiled::snapshot();
    for (name, calls) in [("fill memory", 1), ("copy to device", 3), ("copy to host", 1)] {
        let row = profile.get(&["exchange", &format!("gpu: {name}")]);
        assert!(
            row.is_some_and(|row| row.calls == calls && row.device > Some(Duration::ZERO)),
            "{profile}"
        );
    }
}

/// One graph is from before the profiler's start, and a snapshot is taken during the other's capture.
pub fn graphs() {
    let gpu = Gpu::unwatched(0);
    let capture = |meanwhile: &dyn Fn()| {
        gpu.stream.begin_capture(CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_GLOBAL).unwrap();
        (0..3).for_each(|_| gpu.spin(10 * MS));
        meanwhile();
        gpu.launch(OF_CPP, 20 * MS);
        let flags = CUgraphInstantiate_flags::CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH;
        gpu.stream.end_capture(flags).unwrap().unwrap()
    };
    let early = capture(&|| {});
    let late = {
        region!("capture");
        gpu.spin(50 * MS);
        capture(&|| assert_ran(&["capture", "gpu: spin"], 1, 50.0))
    };
    for graph in [&early, &late, &early, &late] {
        region!("replay");
        graph.launch().unwrap();
    }
    assert_ran(&["capture"], 1, 50.0);
    assert_ran(&["replay", "gpu: spin"], 12, 120.0);
    assert_ran(&["replay", "gpu: mesh::spin<2>"], 4, 80.0);
}

/// All the kernels run after the pause and the phase are over.
pub fn work_counts_where_it_was_launched() {
    let gpu = Gpu::unwatched(0);
    region!("run");
    gpu.spin(300 * MS);
    profiled::reset();
    profiled::pause();
    gpu.spin(100 * MS);
    profiled::resume();
    {
        let _regrid = phase!("regrid");
        gpu.spin(40 * MS);
    }
    gpu.spin(20 * MS);
    assert_ran(&["run", "gpu: spin"], 2, 60.0);
    let report = profiled::snapshot().to_string();
    let of_phase =
        report.split("phase regrid").nth(1).unwrap().lines().find(|line| line.starts_with("spin"));
    assert_eq!(
        of_phase.unwrap().split_whitespace().take(2).collect::<Vec<_>>(),
        ["spin", "1"],
        "{report}"
    );
}

pub fn threads_share_a_region() {
    let gpu = Gpu::unwatched(0);
    {
        region!("step");
        let context = profiled::context();
        let launch = || {
            let _entered = context.enter();
            region!("box");
            (0..10).for_each(|_| gpu.spin(5 * MS));
        };
        std::thread::scope(|scope| (0..4).for_each(|_| _ = scope.spawn(launch)));
    }
    std::thread::scope(|scope| {
        let named = std::thread::Builder::new().name("output".into());
        named.spawn_scoped(scope, || gpu.spin(30 * MS)).unwrap();
    });
    assert_ran(&["step"], 1, 200.0);
    assert_ran(&["step", "box", "gpu: spin"], 40, 200.0);
    assert_ran(&["output", "gpu: spin"], 1, 30.0);
}

/// The long kernel holds its buffer back while more launches go by than are remembered.
pub fn many_launches() {
    let (slow, gpu) = (Gpu::unwatched(0), Gpu::unwatched(0));
    {
        region!("long");
        slow.spin(2_000 * MS);
    }
    for round in 0..300_000 {
        let parity = round % 2;
        region!("tiny", by = parity);
        gpu.spin(0);
    }
    assert_ran(&["long", "gpu: spin"], 1, 2_000.0);
    let profile = profiled::snapshot();
    for name in ["tiny[parity=0]", "tiny[parity=1]"] {
        assert_eq!(profile.get(&[name, "gpu: spin"]).unwrap().calls, 150_000);
    }
}

/// Prints the host's time for a launch, in microseconds, without tracing and with it.
pub fn cost_of_a_launch() {
    let gpu = Gpu::unwatched(0);
    let time = || {
        // These few fit in the driver's queue, so that the host does not wait.
        let batch = |_| {
            gpu.stream.synchronize().unwrap();
            let began = Instant::now();
            (0..500).for_each(|_| gpu.spin(0));
            began.elapsed().as_secs_f64() * 1e6 / 500.0
        };
        let mut times: Vec<f64> = (0..101).map(batch).collect();
        *times.select_nth_unstable_by(50, f64::total_cmp).1
    };
    let bare = time();
    region!("launch");
    println!("{bare:.2} µs, and {:.2} µs traced", time());
}

/// It ends with kernels running, as its second argument says. Its files are for others to check.
pub fn ending() {
    let gpu = Gpu::unwatched(0);
    region!("run");
    (0..1_000).for_each(|_| gpu.spin(MS / 10));
    gpu.stream.synchronize().unwrap();
    gpu.launch(OF_CPP, 500 * MS);
    match std::env::args().nth(2).as_deref() {
        Some("exit") => std::process::exit(0),
        Some("abort") => std::process::abort(),
        Some("kill") => {
            let kill = format!("kill {}", std::process::id());
            std::process::Command::new("sh").args(["-c", &kill]).status().unwrap();
            loop {
                gpu.spin(0);
            }
        }
        _ => {}
    }
}
