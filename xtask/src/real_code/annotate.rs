//! `profiled annotate` and `profiled prune` on a crate.

use super::{AEON, Code, copy_source, fresh_folder, shorten_wave};
use crate::timing::{compare_runs, seconds};
use crate::{root, scratch};
use anyhow::{Result, ensure};
use serde_json::Value;
use std::path::{Path, PathBuf};
use xshell::{Shell, cmd};

pub fn check(code: &Code, profiled: &Path) -> Result<()> {
    let shell = fetch(code)?;
    let before = observe(&shell, code.features)?;
    cmd!(shell, "{profiled} annotate --all --allow-dirty src").run()?;
    for features in ["", "profile"] {
        let after = observe(&shell, &format!("{},{features}", code.features))?;
        let changed: Vec<&String> = after.iter().filter(|line| !before.contains(line)).collect();
        ensure!(after == before, "{} differs with features [{features}]: {changed:#?}", code.name);
    }
    let passed = before.iter().filter(|line| line.ends_with("... ok")).count();
    ensure!(passed > 0, "no test of {} passed", code.name);
    println!("{}: the same warnings, and the same {passed} tests pass, on and off", code.name);
    cmd!(shell, "{profiled} annotate --undo src").run()?;
    if code.name == AEON.name {
        time_wave(&shell, profiled)?;
    }
    Ok(())
}

/// A shell in a fresh copy of the crate, which depends on us.
fn fetch(code: &Code) -> Result<Shell> {
    let (shell, name) = (fresh_folder(code.name)?, code.name);
    copy_source(code, name, &shell.current_dir())?;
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

fn build_wave(shell: &Shell, name: &str, features: &str) -> Result<PathBuf> {
    cmd!(shell, "cargo build --quiet --release --example wave --features={features}")
        .ignore_stderr()
        .run()?;
    shell.copy_file(scratch("real/target/release/examples/wave"), name)?;
    Ok(shell.current_dir().join(name))
}

/// aeon-tk's example, annotated by the default rule, with samples and line tables.
pub fn sampled_wave(profiled: &Path) -> Result<PathBuf> {
    let shell = fetch(&AEON)?;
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
