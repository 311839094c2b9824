//! Asks git and cargo.

use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

pub fn git(directory: &Path, arguments: &str) -> Command {
    let mut git = Command::new("git");
    // Otherwise even `git status` writes to the index.
    git.args(["--no-optional-locks", "--literal-pathspecs"]);
    git.args(arguments.split(' ')).current_dir(directory);
    git
}

pub fn cargo(subcommand: &str) -> Command {
    let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.args(subcommand.split(' ')).stdin(Stdio::null());
    cargo
}

pub fn cannot_run(command: &Command) -> impl Fn(std::io::Error) -> String + use<> {
    let program = command.get_program().to_owned();
    move |error| format!("cannot run {}: {error}", program.display())
}

/// What it prints. The error has what it says on stderr.
pub fn output(command: &mut Command) -> Result<Vec<u8>, String> {
    let output = command.output().map_err(cannot_run(command))?;
    let said = String::from_utf8_lossy(&output.stderr);
    output.status.success().then_some(output.stdout).ok_or_else(|| said.trim().to_owned())
}

/// The option that sets one of cargo's settings to a path.
pub fn config(key: &str, path: &Path) -> String {
    format!("--config={key}={}", toml::Value::from(path.to_string_lossy().as_ref()))
}

/// Cargo has said why.
pub fn fail_as_cargo(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(101))
}
