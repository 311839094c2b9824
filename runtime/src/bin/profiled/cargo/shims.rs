//! Cargo calls this program too, through links with other names: in place of the compiler, to give it
//! the user's paths, and in place of each program, to learn how that would be started.

use crate::output::about;
use serde::{Deserialize, Serialize};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const COMPILER: &str = "profiled-rustc";
pub const RUNNER: &str = "profiled-runner";

/// The variables that tell the shims of the mirror, and of the user's own wrappers.
pub const MIRROR: &str = "CARGO_PROFILED_MIRROR";
pub const WRAPPERS: [&str; 2] = ["CARGO_PROFILED_WRAPPER", "CARGO_PROFILED_WORKSPACE_WRAPPER"];

/// How cargo would start a program.
#[derive(Clone, Serialize, Deserialize)]
pub struct Start {
    pub words: Vec<OsString>,
    pub directory: OsString,
    pub variables: Vec<(OsString, OsString)>,
}

/// Makes a link to this program in a folder.
pub fn link(folder: &Path, name: &str) -> Result<PathBuf, String> {
    let path = folder.join(name);
    let own = std::env::current_exe().map_err(about(&path))?;
    if path.read_link().ok().as_ref() != Some(&own) {
        let draft = path.with_extension(std::process::id().to_string());
        let linked =
            std::fs::create_dir_all(folder).and_then(|()| std::os::unix::fs::symlink(own, &draft));
        linked.and_then(|()| std::fs::rename(draft, &path)).map_err(about(&path))?;
    }
    Ok(path)
}

/// It returns only if this process is no shim.
pub fn act() {
    let mut words = std::env::args_os();
    let (name, words) = (PathBuf::from(words.next().unwrap_or_default()), words.collect());
    let mut command = match name.file_name().and_then(OsStr::to_str) {
        Some(COMPILER) => compiler(words),
        // A build script that calls `cargo run` means it.
        Some(RUNNER) if std::env::var_os("CARGO_CFG_TARGET_ARCH").is_some() => command_of(words),
        Some(RUNNER) => report_start(words),
        _ => return,
    };
    let error = command.exec();
    crate::output::complain(&crate::tool::cannot_run(&command)(error));
    std::process::exit(2)
}

pub fn command_of(words: Vec<OsString>) -> Command {
    let mut words = words.into_iter();
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words);
    command
}

fn mirror() -> String {
    std::env::var(MIRROR).unwrap_or_default()
}

/// The text with the user's paths for the mirror's.
fn of_the_user(text: OsString) -> OsString {
    text.to_str().map(|text| text.replace(&(mirror() + "/"), "/").into()).unwrap_or(text)
}

fn variables() -> impl Iterator<Item = (OsString, OsString)> {
    std::env::vars_os().map(|(name, value)| (name, of_the_user(value)))
}

fn compiler(mut words: Vec<OsString>) -> Command {
    // For a member, cargo puts the workspace's wrapper after the general one, and we are both.
    let is_a_member = words.first().is_some_and(|first| Path::new(first).ends_with(COMPILER));
    let wrappers = WRAPPERS[..1 + usize::from(is_a_member)].iter().filter_map(std::env::var_os);
    words.splice(..usize::from(is_a_member), wrappers);
    let folder = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default());
    let name = std::env::var("CARGO_CRATE_NAME").ok();
    let mut command = command_of(words);
    // A build script stays in the mirror, since it may write there.
    if folder.starts_with(mirror()) && name.is_some_and(|name| !name.starts_with("build_script_")) {
        command.arg(format!("--remap-path-prefix={}=/", mirror())).envs(variables());
        // Cargo would hide the warnings of a package that it has fetched.
        let marks = [".cargo-ok", ".cargo-checksum.json"];
        let is_marked = |folder: &Path| marks.iter().any(|mark| folder.join(mark).exists());
        if !is_a_member && Path::new(&of_the_user(folder.into())).ancestors().any(is_marked) {
            command.args(["--cap-lints", "allow"]);
        }
    }
    command
}

fn report_start(words: Vec<OsString>) -> ! {
    let directory = of_the_user(std::env::current_dir().unwrap_or_default().into());
    let start = Start { words, directory, variables: variables().collect() };
    let json = serde_json::to_string(&start).expect("it is plain data");
    let printed = crate::output::print(format!("{{\"reason\":\"start\",\"start\":{json}}}\n"));
    std::process::exit(printed.map_or(2, |()| 0))
}
