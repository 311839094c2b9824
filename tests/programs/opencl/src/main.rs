//! OpenCL programs for the tests to run; the argument picks one. Each prints the seconds that the
//! kernels in `launch` took by their own events.

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, Device, get_all_devices};
use opencl3::event::{CL_COMPLETE, Event, create_user_event, set_user_event_status};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE};
use opencl3::program::Program;
use profiled::region;

const SOURCE: &str = "kernel void churn(global float *value, int rounds) {
    float x = *value;
    for (int round = 0; round < rounds; round++) x = x * 0.999f + 1.0f;
    *value = x;
}";

#[profiled::profiled]
extern "C" fn on_done(_: opencl3::types::cl_event, _: i32, _: *mut std::ffi::c_void) {
    std::thread::sleep(std::time::Duration::from_millis(1));
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let case = std::env::args().nth(1).unwrap_or_default();
    let context = Context::from_device(&Device::new(get_all_devices(CL_DEVICE_TYPE_ALL)?[0]))?;
    let has_profiling = case != "without_profiling";
    let queue = CommandQueue::create_default(
        &context,
        if has_profiling { CL_QUEUE_PROFILING_ENABLE } else { 0 },
    )?;
    let kernel =
        Kernel::create(&Program::create_and_build_from_source(&context, SOURCE, "")?, "churn")?;
    // SAFETY: there is no host memory to alias.
    let value =
        unsafe { Buffer::<f32>::create(&context, CL_MEM_READ_WRITE, 1, std::ptr::null_mut())? };
    // SAFETY: the arguments are the kernel's.
    let launch = |rounds: i32, after: &[&Event]| unsafe {
        let mut call = ExecuteKernel::new(&kernel);
        call.set_arg(&value).set_arg(&rounds).set_global_work_size(1);
        after.iter().for_each(|event| _ = call.set_wait_event(event));
        call.enqueue_nd_range(&queue)
    };
    // The first launch compiles the kernel.
    launch(1, &[])?.wait()?;
    profiled::opencl::watch(&queue);

    region!("outer");
    let gate = Event::new(create_user_event(context.get()).map_err(opencl3::error_codes::ClError)?);
    launch(60_000_000, &[&gate][..usize::from(case == "held_up")])?;
    let mut events = Vec::new();
    for _ in 0..5 {
        region!("launch");
        let event = launch(30_000_000, &[])?;
        if case == "callback" {
            event.set_callback(CL_COMPLETE, on_done, std::ptr::null_mut())?;
            launch(1_000_000, &[])?;
        }
        events.push(event);
    }
    set_user_event_status(gate.get(), CL_COMPLETE).map_err(opencl3::error_codes::ClError)?;
    region!("wait");
    queue.finish()?;
    let length = |event: &Event| {
        Some(event.profiling_command_end().ok()? - event.profiling_command_start().ok()?)
    };
    println!("{}", events.iter().filter_map(length).sum::<u64>() as f64 / 1e9);
    Ok(())
}
