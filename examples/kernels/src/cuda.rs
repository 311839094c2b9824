use crate::Outcome;
use crate::problem::Problem;
use cudarc::driver::{CudaContext, LaunchConfig, PushKernelArg};
use cudarc::{driver, nvrtc};

const SOURCE: &str = concat!(
    "#define KERNEL extern \"C\" __global__\n#define GLOBAL\n#define U64 unsigned long long\n",
    "#define INDEX ((U64)blockIdx.x * blockDim.x + threadIdx.x)\n",
    include_str!("kernel.c")
);

pub fn run(problem: &Problem, name: &str, block: usize) -> Outcome {
    // SAFETY: these only try to load the libraries. Without them, cudarc would panic.
    let [has_driver, has_compiler] =
        unsafe { [driver::sys::is_culib_present(), nvrtc::sys::is_culib_present()] };
    has_driver.then_some(()).ok_or("no CUDA driver")?;
    has_compiler.then_some(()).ok_or("no NVRTC library to compile the kernel")?;
    let context = CudaContext::new(0)?;
    let kernel =
        context.load_module(nvrtc::compile_ptx(SOURCE)?)?.load_function("del_dot_vec_2d")?;

    let stream = context.default_stream();
    let (mut out, zones) =
        (stream.alloc_zeros::<f64>(problem.nodes())?, stream.clone_htod(&problem.zones)?);
    let fields: Vec<_> =
        problem.fields.iter().map(|field| stream.clone_htod(field)).collect::<Result<_, _>>()?;
    let sizes = [problem.zones.len() as u64, problem.stride as u64];
    let grid_dim = (problem.zones.len().div_ceil(block) as u32, 1, 1);
    let mut launch = || {
        let mut call = stream.launch_builder(&kernel);
        call.arg(&mut out).arg(&zones);
        fields.iter().for_each(|field| _ = call.arg(field));
        // SAFETY: these are the kernel's arguments, and it stays inside the buffers.
        unsafe {
            call.arg(&sizes[0]).arg(&sizes[1]).launch(LaunchConfig {
                grid_dim,
                block_dim: (block as u32, 1, 1),
                shared_mem_bytes: 0,
            })
        }
        .map(drop)
    };
    // The first launch loads the kernel.
    launch()?;
    profiled::cuda::watch(&stream);
    problem.repeat(name, launch)?;
    Ok(stream.clone_dtoh(&out)?)
}
