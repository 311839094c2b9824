//! CUDA on a stand-in driver, and OpenCL on PoCL.
#![cfg(target_os = "linux")]

use end_to_end::{Job, artifact, cargo, package, succeed, target_dir};
use std::path::PathBuf;

/// cudarc is built for CUDA 12.0, as `cargo xtask gpu-check` builds it.
fn with_cudarc(package: &str) -> PathBuf {
    let mut build = cargo(&format!("build --release --package {package} --features profile"));
    build.env("CUDARC_CUDA_VERSION", "12000");
    artifact(build, package)
}

fn stand_in(features: &str) -> PathBuf {
    let library = artifact(
        cargo(&format!("build --release --package stand-in-cuda {features}")),
        "libcuda.so",
    );
    // A driver has both names. Another test may have made the link.
    _ = std::os::unix::fs::symlink("libcuda.so", library.with_file_name("libcuda.so.1"));
    library.parent().unwrap().to_owned()
}

fn gpu_check(argument: &str) -> Job {
    Job::new(with_cudarc("gpu-check")).arg(argument).env("LD_LIBRARY_PATH", stand_in(""))
}

#[test]
fn the_gpu_checks_cases_pass_on_the_stand_in() {
    let mut job = gpu_check("cases");
    job.command.env_remove("PROFILED_OUTPUT");
    assert_eq!(
        job.run().says("waits in 1,000 calls").says("no wait").stdout.matches(" ok ").count(),
        34
    );
}

#[test]
fn the_toolkits_stub_is_not_loaded_in_the_drivers_place() {
    let stubs = tempfile::tempdir().unwrap();
    std::fs::write(stubs.path().join("stub.c"), "int cuInit(int flags) { return 34; }").unwrap();
    let mut cc = std::process::Command::new("cc");
    succeed(
        cc.current_dir(&stubs)
            .args("-shared -fPIC -Wl,-soname,libcuda.so.1 -o libcuda.so stub.c".split(' ')),
    );
    let path = std::env::join_paths([stubs.path(), &stand_in("")]).unwrap();
    gpu_check("driver_is_found_by_the_program")
        .env("LD_LIBRARY_PATH", path)
        .run()
        .says("no CUDA device");
}

#[test]
fn the_report_states_the_mode_and_has_device_time_beside_host_time() {
    gpu_check("launch_and_wait").run().says("device: sync");
    // The program ends with its kernels still running.
    let run = gpu_check("events_never_block").env("PROFILED_DEVICE", "events").run();
    assert!(
        run.says("device: events").says("  device  ").rows()["launch"].number("device_s") > 0.59
    );
}

#[test]
fn a_missing_device_or_driver_gets_one_line_and_a_whole_report() {
    let mut jobs = vec![
        (gpu_check("no_device").env("STAND_IN_HAS_NO_DEVICE", "1"), "no CUDA device"),
        (gpu_check("host_only").env("LD_LIBRARY_PATH", stand_in("--features old")), "too old"),
    ];
    if !std::path::Path::new("/dev/nvidiactl").exists() {
        jobs.push((gpu_check("host_only").env("LD_LIBRARY_PATH", ""), "no CUDA driver"));
    }
    for (job, cause) in jobs {
        let run = job.run();
        assert!(
            run.stderr.matches(cause).count() == 1
                && run.complaints().len() == 1
                && !run.stderr.contains("panic"),
            "{}",
            run.stderr
        );
        run.rows().are(&[("host work", 1)]);
    }
}

#[test]
fn regions_are_ranges_to_an_nvtx_tool() {
    let tool = package(
        "tool",
        "[lib]\ncrate-type = [\"cdylib\"]\n",
        &[("src/lib.rs", include_str!("../samples/nvtx_tool.rs"))],
    );
    let mut build = cargo("build --release");
    build.current_dir(&tool);
    let run = gpu_check("launch_and_wait")
        .env("NVTX_INJECTION64_PATH", artifact(build, "libtool.so"))
        .run();
    assert_eq!(run.stdout, "(outer(launch)(wait))");
}

#[test]
fn it_builds_beside_the_applications_choice_of_version_and_linking() {
    for features in [r#""cuda-11080", "dynamic-loading""#, r#""cuda-13000", "dynamic-linking""#] {
        let dependency = format!(
            "cudarc = {{ version = \"0.19\", default-features = false, features = [{features}] }}\n"
        );
        let application = package("application", &dependency, &[("src/lib.rs", "")]);
        let mut check = cargo("check --quiet --features profile,profiled/cuda");
        succeed(check.current_dir(&application).env("CARGO_TARGET_DIR", target_dir("checks")));
    }
}

#[cfg(feature = "opencl")]
mod opencl {
    use super::*;

    fn case(name: &str, mode: &str) -> end_to_end::Run {
        Job::new(end_to_end::program("opencl-cases", "opencl-cases", "profile"))
            .arg(name)
            .env("PROFILED_DEVICE", mode)
            .run()
    }

    /// PoCL compiles each kernel to a library, and runs it on threads of its own.
    #[test]
    fn samples_do_pocl_no_harm_and_find_its_threads() {
        let job = Job::new(end_to_end::program("opencl-cases", "opencl-cases", "profile"));
        let job =
            job.env("PROFILED_OUTPUT", "run.csv,run.lines.csv").env("PROFILED_SAMPLES", "20000");
        let run = job.arg("callback").run();
        assert!(end_to_end::Spots::of(&run).cpu_s(&[("path", "")]) > 0.05, "{}", run.stderr);
    }

    /// The benchmark has the 5% target; here, the work must only be with the right region.
    #[test]
    fn kernels_are_charged_to_the_region_that_queued_them() {
        for (name, mode, column) in [
            ("plain", "sync", "total_s"),
            ("plain", "events", "device_s"),
            ("held_up", "sync", "device_s"),
        ] {
            let run = case(name, mode);
            let (rows, kernels_s) = (run.rows(), run.stdout.trim().parse::<f64>().unwrap());
            let charged = rows["outer/launch"].number(column) / kernels_s;
            assert!((0.99..1.35).contains(&charged), "{name}, {mode}: {charged}");
            assert!(rows["outer/wait"].number(column) < 0.5 * kernels_s);
            assert_eq!(run.complaints().len(), usize::from(name == "held_up"));
        }
    }

    #[test]
    fn a_region_in_a_callback_does_not_wait_for_the_queue_that_runs_it() {
        let run = case("callback", "sync");
        assert_eq!((run.rows().sum("on_done", "calls"), run.complaints().len()), (5.0, 0));
        assert!(run.rows().sum("on_done", "total_s") < 1.0);
    }

    #[test]
    fn a_queue_without_profiling_has_no_device_time() {
        let run = case("without_profiling", "events");
        assert_eq!(
            (
                run.says("unavailable").complaints().len(),
                run.rows()["outer/launch"].text("device_s")
            ),
            (1, "")
        );
    }

    #[test]
    fn every_variant_that_can_run_gives_the_published_checksum() {
        let run = Job::new(with_cudarc("kernels")).args("--repetitions 2").run();
        let is_published = |line: &str| {
            (line.rsplit(' ').next().unwrap().parse::<f64>().unwrap() / 12406.85698209424 - 1.0)
                .abs()
                < 1e-10
        };
        let agreeing = run.stdout.lines().filter(|line| {
            line.contains('×') && line.strip_suffix(" agrees").is_some_and(is_published)
        });
        assert_eq!(
            agreeing.count() + run.stdout.matches("cannot run: no ").count(),
            8,
            "{}",
            run.stdout
        );
        assert!(
            run.stdout
                .lines()
                .filter(|line| line.starts_with("opencl"))
                .all(|line| line.ends_with("agrees"))
        );
    }
}

/// The stand-in runs no kernel, so the CUDA variants compile, launch, and give the wrong answer.
#[cfg(feature = "nvrtc")]
#[test]
fn the_cuda_kernel_compiles_and_a_mismatch_fails_the_run() {
    let libraries =
        std::env::join_paths([stand_in(""), std::env::var_os("NVRTC_DIR").unwrap().into()])
            .unwrap();
    let run = Job::new(with_cudarc("kernels"))
        .args("--size 1000 --repetitions 2")
        .env("LD_LIBRARY_PATH", libraries)
        .finish();
    let mismatches = run.stdout.lines().filter(|line| line.ends_with("MISMATCH"));
    assert!(
        run.status.code() == Some(1) && mismatches.map(|line| &line[..4]).eq(["cuda"; 3]),
        "{}{}",
        run.stdout,
        run.stderr
    );
}
