//! The `profiled` command.

#![forbid(unsafe_code)]

mod annotate;
mod edit;
mod functions;
mod looks;
mod manifest;
mod output;
mod profiles;
mod prune;
mod read;
mod runs;
mod test_code;

use clap::{CommandFactory, Parser};
use output::{complain, print};
use std::process::ExitCode;

/// Reports on saved profiles, and places the #[profiled] attribute in source code.
///
/// To save a profile, run your program with PROFILED_OUTPUT=run.json.
///
/// Exit status: 0 for success; 1 for a slow-down, or for source that had to be left alone; 2 for
/// bad input.
#[derive(Parser)]
#[command(name = "profiled", version)]
enum Command {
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
    let outcome = match Command::parse() {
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
