//! The `profiled` command.

#![deny(unsafe_code)]
#![cfg_attr(
    not(unix),
    allow(dead_code, reason = "`cargo profiled` needs symbolic links and `exec`")
)]

mod annotate;
mod care;
#[cfg(unix)]
mod cargo;
mod edit;
mod manifest;
mod metadata;
mod output;
mod profiles;
mod prune;
mod read;
mod runs;
mod runtime;
mod saved;
mod source;
mod tool;

use clap::{CommandFactory, Parser};
use output::{complain, print};
use std::process::ExitCode;

/// Profiles a cargo workspace, reports on saved profiles, and places the #[profiled] attribute.
///
/// `cargo profiled` is the same command. Start with `cargo profiled run`. A program that you have
/// annotated yourself saves its profile with PROFILED_OUTPUT=run.json.
///
/// Exit status: 0 for success; 1 for a slow-down, or for source that had to be left alone; 2 for
/// bad input. `run`, `test` and `bench` end as the program does, or as cargo does if the build fails.
#[derive(Parser)]
#[command(name = "profiled", version)]
enum Command {
    #[cfg(unix)]
    #[command(flatten)]
    Cargo(cargo::Verbs),
    /// Show a saved profile in any view, or write it in any format
    Report(profiles::Report),
    /// Show what changed between two versions' runs
    Diff(profiles::Diff),
    /// Join the files of ranks, or of a job's restarts
    Merge(profiles::Merge),
    /// Put the attribute on a code base's functions
    Annotate(annotate::Annotate),
    /// Take the attribute off the sites that a run showed to be too hot to time
    Prune(prune::Prune),
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    #[cfg(unix)]
    cargo::shims::act();
    let outcome = match Command::parse() {
        #[cfg(unix)]
        Command::Cargo(verb) => verb.run(),
        Command::Report(report) => report.run(),
        Command::Diff(diff) => diff.run(),
        Command::Merge(merge) => merge.run(),
        Command::Annotate(annotate) => annotate.run(),
        Command::Prune(prune) => prune.run(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Command::command(), "profiled", &mut script);
            print(&script).map(|()| true)
        }
    };
    match outcome {
        Ok(went_well) => ExitCode::from(u8::from(!went_well)),
        Err(cause) => {
            complain(&cause);
            ExitCode::from(2)
        }
    }
}
