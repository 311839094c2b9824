//! Formatting, clippy and the docs, in each feature state.

use crate::shell;
use anyhow::Result;
use xshell::cmd;

fn clippy(arguments: &str) -> Result<()> {
    let (shell, arguments) = (shell()?, arguments.split_whitespace());
    Ok(cmd!(shell, "cargo clippy --quiet {arguments...} -- --deny warnings").run()?)
}

/// Each feature alone and with `profile`.
fn combinations(features: &[&str]) -> Result<()> {
    let states =
        features.iter().flat_map(|feature| [feature.to_string(), format!("profile,{feature}")]);
    states
        .into_iter()
        .try_for_each(|state| clippy(&format!("--package profiled --features {state}")))
}

pub fn without_mpi() -> Result<()> {
    let shell = shell()?;
    cmd!(shell, "cargo fmt --all --check").run()?;
    cmd!(shell, "cargo fmt --all --check --manifest-path xtask/bench/Cargo.toml").run()?;
    let drivers = shell.read_dir("xtask/drivers")?;
    cmd!(shell, "rustfmt --check --edition 2024 {drivers...}").quiet().run()?;
    // The runtime's own tests would turn `profile` on.
    clippy("--workspace --all-targets --exclude profiled")?;
    clippy("--package profiled")?;
    clippy("--workspace --all-targets --features profile,cli,browser,nvrtc,opencl,python")?;
    clippy("--package kernels --no-default-features")?;
    clippy("--package profiled --features profile")?;
    combinations(&["cli", "lines", "cuda", "opencl"])?;
    shell.set_var("RUSTDOCFLAGS", "--deny warnings");
    for features in ["", "profile"] {
        cmd!(shell, "cargo doc --quiet --no-deps --package profiled --package profiled-macros --features={features}").run()?;
    }
    Ok(())
}

pub fn with_mpi() -> Result<()> {
    combinations(&["mpi"])?;
    clippy("--workspace --all-targets --all-features")?;
    clippy("--manifest-path xtask/bench/Cargo.toml --workspace --all-features")
}
