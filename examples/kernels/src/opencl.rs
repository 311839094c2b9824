use crate::Outcome;
use crate::problem::Problem;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::context::Context;
use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, Device, get_all_devices};
use opencl3::kernel::{ExecuteKernel, Kernel};
use opencl3::memory::{Buffer, CL_MEM_COPY_HOST_PTR};
use opencl3::program::Program;
use opencl3::types::CL_BLOCKING;

const SOURCE: &str = concat!(
    "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n",
    "#define KERNEL kernel\n#define GLOBAL global\n#define U64 ulong\n#define INDEX get_global_id(0)\n",
    include_str!("kernel.c")
);

fn upload<T>(context: &Context, values: &[T]) -> opencl3::Result<Buffer<T>> {
    // SAFETY: the values are only read, and are copied before the call returns.
    unsafe {
        Buffer::create(
            context,
            CL_MEM_COPY_HOST_PTR,
            values.len(),
            values.as_ptr().cast_mut().cast(),
        )
    }
}

pub fn run(problem: &Problem, name: &str, block: usize) -> Outcome {
    let found = [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL]
        .into_iter()
        .find_map(|kind| get_all_devices(kind).ok()?.first().copied());
    let context = Context::from_device(&Device::new(found.ok_or("no OpenCL device")?))?;
    let queue = CommandQueue::create_default(&context, CL_QUEUE_PROFILING_ENABLE)?;
    let kernel = Kernel::create(
        &Program::create_and_build_from_source(&context, SOURCE, "")?,
        "del_dot_vec_2d",
    )?;

    let mut divergence = vec![0.0; problem.nodes()];
    let (out, zones) = (upload(&context, &divergence)?, upload(&context, &problem.zones)?);
    let fields: Vec<Buffer<f64>> =
        problem.fields.iter().map(|field| upload(&context, field)).collect::<Result<_, _>>()?;
    let sizes = [problem.zones.len() as u64, problem.stride as u64];
    // SAFETY: these are the kernel's arguments, and it stays inside the buffers.
    let launch = || unsafe {
        let mut call = ExecuteKernel::new(&kernel);
        call.set_arg(&out).set_arg(&zones);
        fields.iter().for_each(|field| _ = call.set_arg(field));
        call.set_arg(&sizes[0]).set_arg(&sizes[1]).set_local_work_size(block);
        call.set_global_work_size(problem.zones.len().next_multiple_of(block))
            .enqueue_nd_range(&queue)
    };
    // The first launch may compile the kernel.
    launch()?.wait()?;
    profiled::opencl::watch(&queue);
    problem.repeat(name, || launch().map(drop))?;
    // SAFETY: the read blocks, and the buffer has this size.
    unsafe { queue.enqueue_read_buffer(&out, CL_BLOCKING, 0, &mut divergence, &[]) }?;
    Ok(divergence)
}
