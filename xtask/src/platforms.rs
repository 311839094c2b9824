//! Other machines.

use crate::needs::TARGETS;
use crate::{scratch, shell};
use anyhow::{Result, ensure};
use xshell::cmd;

pub fn check() -> Result<()> {
    let (shell, [arm, macos, windows, wasm]) = (shell()?, TARGETS);
    shell.set_var("CARGO_TARGET_DIR", scratch("platforms"));
    shell.set_var("RUSTFLAGS", "--deny warnings");
    for (target, features) in [(macos, "profile,lines"), (windows, "profile,lines"), (wasm, "")] {
        cmd!(shell, "cargo check --quiet --package profiled --package strict --features={features} --target {target}").run()?;
    }

    let emulator = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"];
    shell.set_var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "aarch64-linux-gnu-gcc");
    shell.set_var("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER", emulator.join(" "));

    // Those that are skipped are plain arithmetic, and take minutes under an emulator.
    let skipped = [
        "estimates",
        "profiles",
        "random_programs",
        "clocks::a_loop_in_step",
        "clocks::a_path_stays",
    ]
    .map(|name| format!("--skip=tests::{name}"));
    cmd!(
        shell,
        "cargo test --quiet --package profiled --profile dev --lib --features lines --target {arm} -- {skipped...}"
    )
    .run()?;
    // Those have a clock of their own. These read the real counter.
    let run = |case: &str| -> Result<String> {
        let csv = scratch("platforms/run.csv");
        let run = cmd!(
            shell,
            "cargo run --quiet --package cases --bin cases --features profile,profiled/lines --target {arm} {case}"
        );
        run.env("PROFILED_OUTPUT", &csv).env("PROFILED_REPORT", "none").run()?;
        Ok(shell.read_file(csv)?)
    };
    let cell = |csv: &str, name: &str, column: usize| {
        csv.lines().find(|line| line.contains(name))?.split(',').nth(column)?.parse::<f64>().ok()
    };
    ensure!(
        cell(&run("hot")?, ",leaf,", 6) == Some(3e6),
        "a hot region's calls are not exact on Arm"
    );
    let slept = cell(&run("out_of_order")?, ",,region,second,", 7);
    ensure!(
        slept.is_some_and(|seconds| (0.019..2.0).contains(&seconds)),
        "a sleep of 20 ms took {slept:?} s on Arm"
    );
    Ok(())
}
