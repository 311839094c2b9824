//! `cargo xtask real-code`: the command on other people's crates.

mod annotate;
mod one_command;

pub use annotate::sampled_wave;

use crate::{command_with, scratch, shell};
use anyhow::{Context, Result};
use serde_json::Value;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

pub struct Code {
    pub name: &'static str,
    version: &'static str,
    /// Those of its own that make it fork.
    features: &'static str,
    /// Whether to check that its tests and warnings stay the same under `annotate --all`.
    is_tested: bool,
    /// Its dependencies that are to be members of a workspace with it.
    siblings: &'static [&'static str],
}

const fn code(name: &'static str, version: &'static str, is_tested: bool) -> Code {
    Code { name, version, features: "", is_tested, siblings: &[] }
}

/// The AMR code, which has a program of its own. The others have theirs in `xtask/drivers`.
const AEON: Code = code("aeon-tk", "0.3.3", true);

pub const CRATES: [Code; 9] = [
    Code { features: "parallel", ..code("particular", "0.7.0", true) },
    code("imagequant", "4.4.1", true),
    code("dssim-core", "3.4.0", true),
    code("sprs", "0.11.6", true),
    AEON,
    // The rule that chooses sites was not fitted to these.
    code("spade", "2.15.1", false),
    code("pulldown-cmark", "0.13.6", false),
    code("miniz_oxide", "0.9.1", false),
    Code {
        siblings: &["regex-automata", "regex-syntax", "aho-corasick"],
        ..code("regex", "1.13.2", false)
    },
];

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Part {
    Annotate,
    CargoProfiled,
}

pub fn run(only: &[String], part: Option<Part>) -> Result<()> {
    let chosen = || {
        CRATES.iter().filter(|code| only.is_empty() || only.iter().any(|name| name == code.name))
    };
    if part != Some(Part::CargoProfiled) {
        // It is the build that the tests make.
        let profiled = command_with(&[
            "--config",
            "tests/quick-builds.toml",
            "--config",
            "profile.release.package.profiled.opt-level=0",
        ])?;
        chosen()
            .filter(|code| code.is_tested)
            .try_for_each(|code| annotate::check(code, &profiled))?;
    }
    if part != Some(Part::Annotate) {
        let profiled = crate::command()?;
        chosen().try_for_each(|code| one_command::measure(code, &profiled))?;
    }
    Ok(())
}

/// A shell in an empty folder.
fn fresh_folder(name: &str) -> Result<Shell> {
    let (shell, folder) = (shell()?, scratch("real").join(name));
    shell.set_var("CARGO_TARGET_DIR", scratch("real/target"));
    shell.remove_path(&folder)?;
    shell.change_dir(shell.create_dir(folder)?);
    Ok(shell)
}

/// Copies the source of a crate, or of one that it depends on, to a folder.
fn copy_source(Code { name, version, .. }: &Code, wanted: &str, to: &Path) -> Result<()> {
    let shell = fresh_folder("fetch")?;
    shell.write_file("Cargo.toml", format!("[package]\nname = \"fetch\"\nedition = \"2024\"\n[workspace]\n[dependencies]\n{name} = \"={version}\""))?;
    shell.write_file("src/lib.rs", "")?;
    let metadata: Value =
        serde_json::from_str(&cmd!(shell, "cargo metadata --quiet --format-version 1").read()?)?;
    let package = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|package| package["name"] == wanted);
    let manifest =
        package.and_then(|package| package["manifest_path"].as_str()).context("no such package")?;
    let source = PathBuf::from(manifest).with_file_name(".");
    cmd!(shell, "cp -R {source} {to}").quiet().run()?;
    Ok(shell.remove_path(to.join("Cargo.lock"))?)
}

/// The example runs for minutes and saves at nearly every step.
fn shorten_wave(shell: &Shell) -> Result<()> {
    let source = shell
        .read_file("examples/wave.rs")?
        .replace("MAX_STEPS: usize = 10000", "MAX_STEPS: usize = 300");
    let source = source.replace("SAVE_CHECKPOINT: f64 = 0.01", "SAVE_CHECKPOINT: f64 = 1e9");
    Ok(shell.write_file("examples/wave.rs", source)?)
}
