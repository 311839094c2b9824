//! What the cases share.

use cudarc::driver::{CudaContext, CudaFunction, CudaStream, LaunchConfig, PushKernelArg, result};
use profiled::cuda;
use std::sync::Arc;

pub const MS: u64 = 1_000_000;

pub struct Gpu {
    pub stream: Arc<CudaStream>,
    kernels: [CudaFunction; 2],
}

impl Gpu {
    pub fn unwatched(ordinal: usize) -> Gpu {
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

    pub fn watched(ordinal: usize) -> Gpu {
        let gpu = Gpu::unwatched(ordinal);
        cuda::watch(&gpu.stream);
        gpu
    }

    pub fn launch(&self, kernel: usize, ns: u64) {
        let one_thread =
            LaunchConfig { grid_dim: (1, 1, 1), block_dim: (1, 1, 1), shared_mem_bytes: 0 };
        // SAFETY: both kernels take one `u64` and touch no memory.
        unsafe { self.stream.launch_builder(&self.kernels[kernel]).arg(&ns).launch(one_thread) }
            .unwrap();
    }

    pub fn spin(&self, ns: u64) {
        self.launch(0, ns);
    }
}

pub fn is_events() -> bool {
    std::env::var("PROFILED_DEVICE").is_ok_and(|mode| mode == "events")
}

/// What a region at the end of a path was charged, in the mode's own column.
pub fn charged_ms(name: &str) -> f64 {
    let profile = profiled::snapshot();
    let row = profile.iter().find(|row| row.name == name).unwrap();
    1e3 * if is_events() { row.device.unwrap() } else { row.total }.as_secs_f64()
}

/// The kernels are 200 ms apart in what they could be mistaken for, so a busy host does not matter.
#[track_caller]
pub fn assert_charged(name: &str, ms: f64) {
    let charged = charged_ms(name);
    assert!(
        (0.98 * ms..ms + 150.0).contains(&charged),
        "{name} was charged {charged} ms, not {ms}"
    );
}

/// How many waits, events and forbidden calls the stand-in has seen; a real driver does not count them.
pub fn counts() -> Option<[u64; 3]> {
    let mut counts = [0; 3];
    // SAFETY: only the stand-in has the symbol, with this type.
    unsafe {
        let library = libloading::Library::new("libcuda.so.1").ok()?;
        library.get::<unsafe extern "C" fn(&mut [u64; 3]) -> u32>("standInCounts").ok()?(
            &mut counts,
        );
    }
    Some(counts)
}

pub fn current_context() -> usize {
    result::ctx::get_current().unwrap().map_or(0, |context| context as usize)
}

pub fn devices() -> usize {
    CudaContext::device_count().unwrap() as usize
}
