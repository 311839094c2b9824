//! `cargo xtask real-code`: other people's crates, annotated by the command.

use crate::timing::{compare_runs, seconds};
use crate::{command_with, root, scratch, shell};
use anyhow::{Context, Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

pub struct Code {
    pub name: &'static str,
    version: &'static str,
    /// Those of its own that make it fork.
    features: &'static str,
    /// Whether to time its `wave` example, which is an AMR run.
    is_timed: bool,
}

pub const CRATES: [Code; 5] = [
    Code { name: "particular", version: "0.7.0", features: "parallel", is_timed: false },
    Code { name: "imagequant", version: "4.4.1", features: "", is_timed: false },
    Code { name: "dssim-core", version: "3.4.0", features: "", is_timed: false },
    Code { name: "sprs", version: "0.11.6", features: "", is_timed: false },
    Code { name: "aeon-tk", version: "0.3.3", features: "", is_timed: true },
];

pub fn run(only: &[String]) -> Result<()> {
    // It is the build that the tests have made.
    let profiled = command_with(&["--config", "tests/quick-builds.toml"])?;
    for code in
        CRATES.iter().filter(|code| only.is_empty() || only.iter().any(|name| name == code.name))
    {
        let shell = fetch(code)?;
        let before = observe(&shell, code.features)?;
        cmd!(shell, "{profiled} annotate --all --allow-dirty src").run()?;
        for features in ["", "profile"] {
            let after = observe(&shell, &format!("{},{features}", code.features))?;
            let changed: Vec<&String> =
                after.iter().filter(|line| !before.contains(line)).collect();
            ensure!(
                after == before,
                "{} differs with features [{features}]: {changed:#?}",
                code.name
            );
        }
        let passed = before.iter().filter(|line| line.ends_with("... ok")).count();
        ensure!(passed > 0, "no test of {} passed", code.name);
        println!("{}: the same warnings, and the same {passed} tests pass, on and off", code.name);
        cmd!(shell, "{profiled} annotate --undo --allow-dirty src").run()?;
        if code.is_timed {
            time_wave(&shell, &profiled)?;
        }
    }
    Ok(())
}

/// A shell in a fresh copy of the crate, which depends on us.
fn fetch(Code { name, version, .. }: &Code) -> Result<Shell> {
    let (shell, copy) = (shell()?, scratch("real").join(name));
    shell.set_var("CARGO_TARGET_DIR", scratch("real/target"));
    shell.change_dir(shell.create_dir(scratch("real/fetch"))?);
    shell.write_file("Cargo.toml", format!("[package]\nname = \"fetch\"\nedition = \"2024\"\n[workspace]\n[dependencies]\n{name} = \"={version}\""))?;
    shell.write_file("src/lib.rs", "")?;
    let metadata: Value =
        serde_json::from_str(&cmd!(shell, "cargo metadata --quiet --format-version 1").read()?)?;
    let package = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|package| package["name"] == *name);
    let source = package
        .and_then(|package| Path::new(package["manifest_path"].as_str()?).parent())
        .context("no such package")?;
    shell.remove_path(&copy)?;
    cmd!(shell, "cp -R {source} {copy}").quiet().run()?;

    shell.change_dir(copy);
    shell.remove_path("Cargo.lock")?;
    let manifest = shell.read_file("Cargo.toml")?;
    let table = if manifest.contains("[features]\n") { "" } else { "\n[features]\n" };
    let manifest = (manifest + table)
        .replace("[features]\n", "[features]\nprofile = [\"profiled/profile\"]\n");
    let ours = format!(
        "[dependencies.profiled]\npath = {:?}\n[workspace]\n[profile.release.package.{name}]\ncodegen-units = 1\n",
        root().join("runtime")
    );
    shell.write_file("Cargo.toml", format!("{manifest}\n{ours}"))?;
    Ok(shell)
}

/// Each warning and each test's result, without line numbers.
fn observe(shell: &Shell, features: &str) -> Result<Vec<String>> {
    let test = cmd!(shell, "cargo test --lib --features={features} --message-format json")
        .env("PROFILED_REPORT", "none");
    let check =
        cmd!(shell, "cargo check --quiet --lib --features={features} --message-format json")
            .read()?;
    // Some of these crates' tests need files that they do not ship.
    let tested = test.ignore_status().ignore_stderr().read()?;
    let describe = |line: &str| match serde_json::from_str::<Value>(line) {
        Ok(json) => Some(format!(
            "{}: {}",
            json["message"]["spans"][0]["file_name"].as_str()?,
            json["message"]["message"]
        )),
        Err(_) => (line.starts_with("test ") && line.contains(" ... ")).then(|| line.to_owned()),
    };
    let mut lines: Vec<String> = check.lines().chain(tested.lines()).filter_map(describe).collect();
    lines.sort();
    Ok(lines)
}

/// The example runs for minutes and saves at nearly every step.
fn shorten_wave(shell: &Shell) -> Result<()> {
    let source = shell
        .read_file("examples/wave.rs")?
        .replace("MAX_STEPS: usize = 10000", "MAX_STEPS: usize = 300");
    let source = source.replace("SAVE_CHECKPOINT: f64 = 0.01", "SAVE_CHECKPOINT: f64 = 1e9");
    Ok(shell.write_file("examples/wave.rs", source)?)
}

fn build_wave(shell: &Shell, name: &str, features: &str) -> Result<PathBuf> {
    cmd!(shell, "cargo build --quiet --release --example wave --features={features}")
        .ignore_stderr()
        .run()?;
    shell.copy_file(scratch("real/target/release/examples/wave"), name)?;
    Ok(shell.current_dir().join(name))
}

/// aeon-tk's example, annotated by the default rule, with samples and line tables.
pub fn sampled_wave(profiled: &Path) -> Result<PathBuf> {
    let shell = fetch(CRATES.iter().find(|code| code.is_timed).context("no code is timed")?)?;
    shorten_wave(&shell)?;
    cmd!(shell, "{profiled} annotate --allow-dirty src examples/wave.rs")
        .quiet()
        .ignore_stdout()
        .run()?;
    shell.set_var("CARGO_PROFILE_RELEASE_DEBUG", "limited");
    build_wave(&shell, "wave-lines", "profile,profiled/lines")
}

fn time_wave(shell: &Shell, profiled: &Path) -> Result<()> {
    shorten_wave(shell)?;
    let build = |name, features| build_wave(shell, name, features);
    let paths = ["src", "examples/wave.rs"];
    let plain = build("wave-plain", "")?;
    cmd!(shell, "{profiled} annotate --allow-dirty {paths...}").run()?;
    let by_rule = build("wave-rule", "profile")?;
    cmd!(shell, "{profiled} annotate --all --allow-dirty {paths...}").run()?;
    let all = build("wave-all", "profile")?;
    let all_s = seconds(cmd!(shell, "{all}").env("PROFILED_OUTPUT", "all.json"))?;
    cmd!(shell, "{profiled} prune --allow-dirty all.json").run()?;
    let pruned = build("wave-pruned", "profile")?;

    let [plain_s, by_rule_s, pruned_s] = compare_runs(
        21,
        [&plain, &by_rule, &pruned].map(|program| move || cmd!(shell, "{program}")),
    )?;
    let [by_rule_x, all_x, pruned_x] = [by_rule_s, all_s, pruned_s].map(|time| time / plain_s);
    println!(
        "plain {plain_s:.2} s; annotate {by_rule_x:.3}×; annotate --all {all_x:.1}×; then prune {pruned_x:.3}× (target 1.05×)"
    );
    seconds(cmd!(shell, "{pruned}").env("PROFILED_OUTPUT", "pruned.json"))?;
    Ok(cmd!(shell, "{profiled} report pruned.json --view tree,flat").run()?)
}
