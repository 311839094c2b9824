//! Compile times, and the time that `annotate` takes.

use super::{heading, median, row, seconds};
use crate::{command, root};
use anyhow::Result;
use xshell::{Shell, cmd};

/// Ten lines a function. `main` calls them all, so that none is dropped unbuilt.
fn source(functions: usize, attribute: &str) -> String {
    let function = |id| {
        format!(
            "{attribute}\n#[inline(never)]\nfn step{id}(cells: &mut [f64]) {{\n    // Smooths the cells.\n    for at in 1..cells.len() {{\n        \
             cells[at] += cells[at - 1] * {id}.5;\n    }}\n}}\n\n\n"
        )
    };
    let calls: String = (0..functions).map(|id| format!("step{id}, ")).collect();
    let main = format!(
        "fn main() {{\n    let steps: &[fn(&mut [f64])] = &[{calls}];\n    std::hint::black_box(steps);\n}}\n"
    );
    (0..functions).map(function).collect::<String>() + &main
}

pub fn builds(shell: &Shell) -> Result<()> {
    shell.change_dir(shell.create_dir("build")?);
    shell.set_var("CARGO_TARGET_DIR", "target");
    let ours = format!(
        "profiled.path = {:?}\n[features]\non = [\"profiled/profile\"]",
        root().join("runtime")
    );
    let build =
        |features: &str| seconds(cmd!(shell, "cargo build --release --features={features}"));
    let clean_build = |dependency: &str, attribute: &str, features: &str| -> Result<f64> {
        shell.write_file("Cargo.toml", format!("[package]\nname = \"user\"\nedition = \"2024\"\n[workspace]\n[dependencies]\n{dependency}"))?;
        shell.write_file("src/main.rs", source(1, attribute))?;
        seconds(cmd!(shell, "cargo fetch"))?;
        let times = (0..3).map(|_| {
            shell.remove_path("target").map_err(Into::into).and_then(|()| build(features))
        });
        Ok(median(times.collect::<Result<_>>()?))
    };
    heading();
    let hotpath = clean_build(
        "hotpath = \"0.30\"\n[features]\non = [\"hotpath/hotpath\"]",
        "#[hotpath::measure]",
        "on",
    )?;
    row("clean release build, off", clean_build(&ours, "#[profiled::profiled]", "")?, " s", None);
    let on = clean_build(&ours, "#[profiled::profiled]", "on")?;
    row(
        &format!("clean release build, on: {on:.1} s against hotpath's {hotpath:.1} s"),
        on / hotpath,
        "×",
        Some(0.5),
    );

    build("")?;
    for (what, attribute, features) in [
        ("unannotated", "", ""),
        ("off", "#[profiled::profiled]", ""),
        ("on", "#[profiled::profiled]", "on"),
    ] {
        shell.write_file("src/main.rs", source(5000, attribute))?;
        row(&format!("release build of 5,000 functions, {what}"), build(features)?, " s", None);
    }
    Ok(())
}

pub fn annotate(shell: &Shell) -> Result<()> {
    let profiled = command()?;
    heading();
    for (files, functions, shown) in [
        (100, 50, "50,000 lines in 100 files"),
        (1, 5000, "50,000 lines in one file"),
        (1000, 50, "500,000 lines"),
    ] {
        shell.remove_path("code")?;
        (0..files).try_for_each(|file| {
            shell.write_file(format!("code/part{}/file{file}.rs", file / 10), source(functions, ""))
        })?;
        let time = seconds(cmd!(shell, "{profiled} annotate --all --allow-dirty code"))?;
        row(&format!("`annotate --all`, {shown}"), time, " s", (files < 1000).then_some(1.0));
    }
    Ok(())
}
