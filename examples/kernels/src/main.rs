#[cfg(feature = "cuda")]
mod cuda;
mod host;
#[cfg(feature = "opencl")]
mod opencl;
mod problem;

use clap::{Parser, value_parser};
use problem::{PUBLISHED, Problem, checksum};
use std::process::ExitCode;

/// The divergence at each node, or why the variant cannot run.
type Outcome = Result<Vec<f64>, Box<dyn std::error::Error>>;
type DeviceVariant = fn(&Problem, &str, usize) -> Outcome;

const BLOCK_SIZES: [usize; 3] = [64, 256, 1024];
const TOLERANCE: f64 = 1e-10;

#[cfg(not(all(feature = "cuda", feature = "opencl")))]
fn not_built(_: &Problem, _: &str, _: usize) -> Outcome {
    Err("built without its feature".into())
}

const DEVICES: [(&str, DeviceVariant); 2] = [
    #[cfg(feature = "opencl")]
    ("opencl", opencl::run),
    #[cfg(not(feature = "opencl"))]
    ("opencl", not_built),
    #[cfg(feature = "cuda")]
    ("cuda", cuda::run),
    #[cfg(not(feature = "cuda"))]
    ("cuda", not_built),
];

/// Compares variants of the kernel DEL_DOT_VEC_2D.
#[derive(Parser)]
struct Arguments {
    /// About how many zones
    #[arg(long, default_value_t = PUBLISHED.0 as u32, value_parser = value_parser!(u32).range(1..))]
    size: u32,
    /// How often each variant runs
    #[arg(long, default_value_t = 100, value_parser = value_parser!(u32).range(1..))]
    repetitions: u32,
}

fn main() -> ExitCode {
    let Arguments { size, repetitions } = Arguments::parse();
    let problem = Problem::new(size as usize, repetitions);
    let mut results = Vec::new();
    let mut run = |name: &str, variant: &dyn Fn(&Problem, &str) -> Outcome| {
        results.push((
            name.to_owned(),
            variant(&problem, name).map(|divergence| checksum(&divergence)),
        ));
    };
    run("sequential", &host::sequential);
    run("rayon", &host::on_rayon);
    for ((device, variant), block) in
        DEVICES.into_iter().flat_map(|device| BLOCK_SIZES.map(|block| (device, block)))
    {
        run(&format!("{device} {block}"), &|problem, name| variant(problem, name, block));
    }

    let first = *results[0].1.as_ref().expect("the sequential variant always runs");
    let expected = if size as usize == PUBLISHED.0 { PUBLISHED.1 } else { first };
    let (profile, mut baseline, mut all_agree) = (profiled::snapshot(), None, true);
    println!(
        "{:12}{:>14}{:>10}{:>9}{:>9}  checksum",
        "variant", "ms/repetition", "speed-up", "GB/s", "GFLOP/s"
    );
    for (name, result) in &results {
        let Ok(checksum) =
            result.as_ref().inspect_err(|cause| println!("{name:12}cannot run: {cause}"))
        else {
            continue;
        };
        let figures = profile.get(&[&format!("DEL_DOT_VEC_2D[variant={name}]")]).map(|row| {
            // With PROFILED_DEVICE=events, the host's time is only that of the launch.
            let seconds = row.total.max(row.device.unwrap_or_default()).as_secs_f64();
            let [bytes, flops] =
                [row.bytes, row.flops].map(|work| work.unwrap_or(0) as f64 / seconds / 1e9);
            let speed_up = *baseline.get_or_insert(seconds) / seconds;
            format!(
                "{:14.3}{speed_up:9.2}×{bytes:9.1}{flops:9.1}",
                1e3 * seconds / row.calls as f64
            )
        });
        let agrees = (checksum - expected).abs() <= TOLERANCE * expected;
        println!(
            "{name:12}{:42}  {checksum:.8} {}",
            figures.unwrap_or_default(),
            if agrees { "agrees" } else { "MISMATCH" }
        );
        all_agree &= agrees;
    }
    if profile.is_empty() {
        println!("for times, build with --features profile");
    }
    ExitCode::from(u8::from(!all_agree))
}
