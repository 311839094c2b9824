//! Installs the product as a user would, outside the checkout, and has it do its main job.

use crate::{root, scratch, shell};
use anyhow::{Result, ensure};
use std::path::Path;
use xshell::{Shell, cmd};

const PROGRAM: &str = "fn main() {\n    for _ in 0..3 {\n        advance();\n    }\n}\n\nfn advance() {\n    for _ in 0..3 {}\n}\n";
const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn check() -> Result<()> {
    let shell = shell()?;
    let outside = shell.create_temp_dir()?;
    let outside = outside.path();
    shell.set_var("CARGO_TARGET_DIR", scratch("packages"));

    cmd!(shell, "cargo package --quiet --allow-dirty --no-verify --package profiled-macros --package profiled").run()?;
    let [macros, runtime] =
        ["profiled-macros", "profiled"].map(|name| outside.join(format!("{name}-{VERSION}")));
    for directory in [&macros, &runtime] {
        let archive = scratch("packages/package")
            .join(directory.file_name().unwrap_or_default())
            .with_added_extension("crate");
        cmd!(shell, "tar --extract --touch --file {archive} --directory {outside}").run()?;
        let has = |name| directory.join(name).is_file();
        ensure!(
            ["LICENSE-MIT", "LICENSE-APACHE", "README.md"].into_iter().all(has),
            "{} lacks a file",
            archive.display()
        );
    }
    // The macros are not on a registry, so the runtime has to be told where they are.
    let patch = format!("patch.crates-io.profiled-macros.path={macros:?}");
    cmd!(shell, "cargo install --quiet --debug --path {runtime} --features cli --root {outside} --config {patch}").run()?;

    // A repository of the working tree, whether or not that is committed.
    let repository = outside.join("repository");
    cmd!(shell, "git init --quiet {repository}").run()?;
    let (git_dir, tree) = (repository.join(".git"), root());
    for step in [
        "add --all",
        "-c user.name=xtask -c user.email=xtask@example.org commit --quiet --no-gpg-sign -m tree",
    ] {
        let step = step.split(' ');
        cmd!(shell, "git --git-dir {git_dir} --work-tree {tree} {step...}").run()?;
    }

    let url = format!("file://{}", repository.display());
    let by_path =
        format!("{{ path = {runtime:?} }}\n[patch.crates-io]\nprofiled-macros.path = {macros:?}");
    for source in [by_path, format!("{{ git = {url:?} }}")] {
        annotate_and_run(&shell, outside, &source)?;
    }

    let from_git = outside.join("from git");
    cmd!(
        shell,
        "cargo install --quiet --debug --git {url} profiled --features cli --root {from_git}"
    )
    .run()?;
    for gone in [&repository, &runtime, &macros] {
        shell.remove_path(gone)?;
    }
    [outside, &from_git].into_iter().try_for_each(|root| run_with_no_edit(&shell, root))
}

fn run_with_no_edit(shell: &Shell, root: &Path) -> Result<()> {
    let _inside = shell.push_dir(shell.create_dir(root.join("stranger"))?);
    shell.write_file("Cargo.toml", "[package]\nname = \"stranger\"\nedition = \"2024\"\n")?;
    shell.write_file("src/main.rs", PROGRAM)?;
    let mut path = root.join("bin:").into_os_string();
    path.extend(std::env::var_os("PATH"));
    let run = cmd!(shell, "cargo profiled run --quiet --offline --profile dev").env("PATH", path);
    let report = run.read_stderr()?;
    ensure!(report.contains("└─ advance"), "no report in:\n{report}");
    Ok(())
}

fn annotate_and_run(shell: &Shell, outside: &Path, source: &str) -> Result<()> {
    let (_inside, profiled) =
        (shell.push_dir(shell.create_dir(outside.join("user"))?), outside.join("bin/profiled"));
    let manifest = "[package]\nname = \"user\"\nedition = \"2024\"\n[features]\nprofile = [\"profiled/profile\"]";
    shell.write_file("Cargo.toml", format!("{manifest}\n[dependencies]\nprofiled = {source}\n"))?;
    shell.write_file("src/main.rs", PROGRAM)?;
    cmd!(shell, "{profiled} annotate --all --allow-dirty src").run()?;
    let report = cmd!(shell, "cargo run --quiet --features profile")
        .env("PROFILED_OUTPUT", "run.json")
        .read_stderr()?;
    ensure!(
        report.contains("└─ advance") && report.contains("debug build"),
        "no report in:\n{report}"
    );
    ensure!(
        cmd!(shell, "{profiled} report run.json").read()?.trim() == report.trim(),
        "the command gives another report"
    );
    ensure!(
        cmd!(shell, "cargo run --quiet").read_stderr()?.is_empty(),
        "there is a report with `profile` off"
    );
    Ok(())
}
