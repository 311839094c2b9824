mod bench;
mod layers;
mod lint;
mod needs;
mod packaging;
mod platforms;
mod real_code;
mod sanitizers;
mod suites;
mod timing;

use anyhow::Result;
use clap::Parser;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

/// The project's own tasks.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run the lints and every test suite
    Test {
        /// Install what the suites need. Without it, suites that lack something are skipped
        #[arg(long)]
        install: bool,
        /// Run only the suites with these names
        suites: Vec<String>,
    },
    /// Measure overhead and accuracy beside other profilers, and print Markdown tables
    Bench {
        /// Run only these parts
        #[arg(value_parser = bench::PARTS.map(|(name, _)| name))]
        parts: Vec<String>,
        /// Run this git revision's benchmark too, in turn, and print both sides
        #[arg(long, value_name = "REVISION")]
        against: Option<String>,
        /// How often to run each side. A figure is then the median
        #[arg(long, default_value_t = 3, requires = "against")]
        rounds: usize,
    },
    /// Profile crates from the registry, and check that they build, test and run as before
    RealCode {
        /// Only these crates
        #[arg(value_parser = real_code::CRATES.map(|code| code.name))]
        crates: Vec<String>,
        /// Only this way to profile them
        #[arg(long)]
        only: Option<real_code::Part>,
    },
    /// Build one self-contained program that checks the `cuda` feature on a real GPU
    GpuCheck,
}

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in the workspace")
}

/// A place under the build directory.
fn scratch(name: &str) -> PathBuf {
    root().join(std::env::var_os("CARGO_TARGET_DIR").unwrap_or("target".into())).join(name)
}

fn shell() -> Result<Shell> {
    let shell = Shell::new()?;
    shell.change_dir(root());
    shell.set_var("CARGO_TARGET_DIR", scratch(""));
    Ok(shell)
}

/// The `profiled` command.
fn command() -> Result<PathBuf> {
    command_with(&[])
}

fn command_with(options: &[&str]) -> Result<PathBuf> {
    let (shell, target) = (shell()?, scratch("programs"));
    cmd!(shell, "cargo build --quiet --release --package profiled --features cli --target-dir {target} {options...}")
        .quiet()
        .run()?;
    Ok(target.join("release/profiled"))
}

fn gpu_check() -> Result<()> {
    let (shell, target, copy) = (shell()?, scratch("programs"), scratch("gpu-check"));
    // Any driver since CUDA 12.0 has all that this build calls.
    shell.set_var("CUDARC_CUDA_VERSION", "12000");
    cmd!(
        shell,
        "cargo build --release --package gpu-check --features profile --target-dir {target}"
    )
    .run()?;
    shell.copy_file(target.join("release/gpu-check"), &copy)?;
    if Path::new("/dev/nvidiactl").exists() {
        return Ok(cmd!(shell, "{copy}").run()?);
    }
    println!(
        "there is no NVIDIA GPU here; copy {} to a machine that has one, and run it",
        copy.display()
    );
    Ok(())
}

fn main() -> Result<()> {
    match Task::parse() {
        Task::Test { install, suites } => suites::run(install, &suites),
        Task::Bench { parts, against, rounds } => {
            let mut chosen = bench::PARTS.map(|(name, _)| name).to_vec();
            chosen.retain(|name| parts.is_empty() || parts.iter().any(|part| part == name));
            match against {
                Some(revision) => bench::against::run(&revision, rounds, &chosen),
                None => bench::run(&chosen),
            }
        }
        Task::RealCode { crates, only } => real_code::run(&crates, only),
        Task::GpuCheck => gpu_check(),
    }
}
