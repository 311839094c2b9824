//! What the suites need beyond Rust, and how to get it.

use crate::{scratch, shell};
use anyhow::{Result, bail, ensure};
use std::path::{Path, PathBuf};
use xshell::cmd;

pub const TARGETS: [&str; 4] = [
    "aarch64-unknown-linux-gnu",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
    "wasm32-unknown-unknown",
];

/// Debian's is older, so this is not installed.
const NODE: u32 = 26;

const PYTHON_PACKAGES: [&str; 5] = [
    "llnl-hatchet==2026.3.0",
    // 2026.1.1 refuses pandas 3, which Hatchet requires.
    "llnl-thicket==2026.1.0",
    "pandas==3.1.*",
    // The tests build cudarc for CUDA 12, and it loads no later NVRTC.
    "nvidia-cuda-nvrtc-cu12==12.9.*",
    "playwright==1.66.*",
];

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Need {
    Mpi,
    OpenCl,
    /// With Hatchet, Thicket, pandas, Playwright and NVRTC, in the build directory.
    Python,
    /// With speedscope, in the build directory.
    Browser,
    /// The other targets' standard libraries, and an emulator for Arm.
    CrossTools,
    /// The source of the standard library, for the Rust that is in use.
    RustSource,
}

fn on_path(program: &str) -> bool {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .any(|directory| directory.join(program).is_file())
}

fn entries(directory: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(directory).into_iter().flatten().flatten().map(|entry| entry.path())
}

pub fn python() -> PathBuf {
    scratch("python/bin/python")
}

pub fn nvrtc() -> Option<PathBuf> {
    entries(scratch("python/lib"))
        .map(|version| version.join("site-packages/nvidia/cuda_nvrtc/lib"))
        .find(|path| path.is_dir())
}

pub fn speedscope() -> PathBuf {
    scratch("speedscope/node_modules/speedscope/dist/release")
}

/// Whether the Rust that is in use has this part of a standard library.
fn rust_has(part: &str) -> bool {
    let sysroot =
        || shell().ok().and_then(|shell| cmd!(shell, "rustc --print sysroot").read().ok());
    sysroot().is_some_and(|sysroot| Path::new(&sysroot).join("lib/rustlib").join(part).is_dir())
}

impl Need {
    /// As Debian and Ubuntu name them, each with whether it is there.
    fn system_packages(self) -> Vec<(&'static str, bool)> {
        let has_libclang =
            || entries("/usr/lib").any(|directory| directory.join("lib/libclang.so").exists());
        let has_venv = || {
            std::process::Command::new("python3")
                .args(["-c", "import ensurepip"])
                .output()
                .is_ok_and(|output| output.status.success())
        };
        match self {
            Need::Mpi => vec![
                ("openmpi-bin", on_path("mpirun.openmpi")),
                (
                    "libopenmpi-dev",
                    entries("/usr/include").any(|directory| directory.join("openmpi").exists()),
                ),
                ("mpich", on_path("mpiexec.mpich")),
                (
                    "libmpich-dev",
                    entries("/usr/include").any(|directory| directory.join("mpich").exists()),
                ),
                ("libclang-dev", has_libclang()),
            ],
            Need::OpenCl => vec![
                ("pocl-opencl-icd", Path::new("/etc/OpenCL/vendors/pocl.icd").exists()),
                (
                    "ocl-icd-opencl-dev",
                    entries("/usr/lib").any(|directory| directory.join("libOpenCL.so").exists()),
                ),
            ],
            Need::RustSource => vec![],
            Need::Python => vec![("python3-venv", has_venv())],
            Need::Browser => vec![("chromium", on_path("chromium"))],
            Need::CrossTools => vec![
                ("qemu-user", on_path("qemu-aarch64")),
                ("gcc-aarch64-linux-gnu", on_path("aarch64-linux-gnu-gcc")),
                ("libc6-dev-arm64-cross", Path::new("/usr/aarch64-linux-gnu/lib/libc.so").exists()),
            ],
        }
    }

    /// What has to be downloaded into the build directory, if it is not there.
    fn missing_download(self) -> Option<String> {
        let installed = std::fs::read_to_string(scratch("python/installed")).unwrap_or_default();
        match self {
            Need::Python if installed != PYTHON_PACKAGES.join(" ") || !python().exists() => {
                Some(format!("Python's {}", PYTHON_PACKAGES.join(" ")))
            }
            Need::Browser if !speedscope().exists() => {
                Some(format!("npm's speedscope, by way of Node.js {NODE}"))
            }
            Need::CrossTools if !TARGETS.into_iter().all(rust_has) => {
                Some(format!("rustup's targets {}", TARGETS.join(" ")))
            }
            Need::RustSource if !rust_has("src/rust/library") => Some("rust-src".into()),
            _ => None,
        }
    }

    fn missing_packages(self) -> impl Iterator<Item = &'static str> {
        self.system_packages()
            .into_iter()
            .filter(|(_, is_there)| !is_there)
            .map(|(package, _)| package)
    }

    pub fn missing(self) -> Vec<String> {
        self.missing_packages().map(str::to_owned).chain(self.missing_download()).collect()
    }

    fn download(self) -> Result<()> {
        let shell = shell()?;
        match self {
            Need::Python => {
                let (directory, python) = (scratch("python"), python());
                cmd!(shell, "python3 -m venv {directory}").run()?;
                cmd!(shell, "{python} -m pip install --quiet {PYTHON_PACKAGES...}").run()?;
                shell.write_file(directory.join("installed"), PYTHON_PACKAGES.join(" "))?;
            }
            Need::Browser => {
                let version = cmd!(shell, "node --print parseInt(process.versions.node)").read();
                let major = version.ok().and_then(|major| major.parse().ok());
                ensure!(major >= Some(NODE), "install Node.js {NODE} or later, with npm");
                let directory = shell.create_dir(scratch("speedscope"))?;
                cmd!(
                    shell,
                    "npm install --silent --ignore-scripts --prefix {directory} speedscope@1.25"
                )
                .run()?;
            }
            Need::CrossTools => cmd!(shell, "rustup target add {TARGETS...}").run()?,
            Need::RustSource => cmd!(shell, "rustup component add rust-src").run()?,
            Need::Mpi | Need::OpenCl => {}
        }
        Ok(())
    }
}

pub fn install(needs: &[Need]) -> Result<()> {
    let mut packages: Vec<&str> = needs.iter().flat_map(|need| need.missing_packages()).collect();
    packages.sort_unstable();
    packages.dedup();
    if !packages.is_empty() {
        if !on_path("apt-get") {
            bail!(
                "this is not Debian or Ubuntu; install your system's equivalents of: {}",
                packages.join(" ")
            );
        }
        let shell = shell()?;
        let apt = ["sudo", "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq", "--yes"];
        let (program, options) = apt[usize::from(cmd!(shell, "id -u").read()? == "0")..]
            .split_first()
            .expect("it is not empty");
        cmd!(shell, "{program} {options...} update").run()?;
        cmd!(shell, "{program} {options...} install --no-install-recommends {packages...}")
            .ignore_stdout()
            .run()?;
    }
    needs
        .iter()
        .filter(|need| need.missing_download().is_some())
        .try_for_each(|need| need.download())
}
