//! `cargo profiled compare`.

use super::build::build;
use super::invocation::{Request, Verb};
use super::launch::{Launch, end_like, supervise};
use super::mirror::remove;
use super::revision::Revision;
use super::verbs::Building;
use super::workspace::Workspace;
use crate::output::{Outcome, about, complain, shown};
use crate::profiles::Judgement;
use crate::runs::read_run;
use crate::saved;
use clap::Args;
use profiled::profile::Profile;
use profiled::profile::diff::Pair;
use profiled::report::units::{duration, percent};
use profiled::settings::RUNS_VARIABLE;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

/// With fewer runs a side, their spread says little of the noise.
const FEWEST_RUNS: usize = 4;
/// We look after each round, and so ask more of a change than one look would need: this times the noise.
const CLEAR_CHANGE: f64 = 2.0;
/// There is nothing more to learn once the noise is down to this part of the run.
const LOW_NOISE: f64 = 0.01;

const SIDES: [&str; 2] = ["old", "new"];

#[derive(Args)]
pub struct Compare {
    /// A commit, a branch or a tag, such as HEAD or main
    revision: String,
    /// Begin no round after this long, such as 90 or 10min
    #[arg(long, value_name = "TIME", default_value = "60", value_parser = profiled::settings::duration)]
    time_limit: Duration,
    #[command(flatten)]
    judgement: Judgement,
    #[command(flatten)]
    building: Building,
}

impl Compare {
    pub fn run(self) -> Outcome {
        let request = self.building.request(Verb::Run)?;
        let new = Workspace::find(&request, None, None)?;
        let manifest = Revision::find(&self.revision, &new)?.lay_out(&new)?;
        let old = Workspace::find(&request, Some(manifest), Some(&new.shared))?;
        let folder = new.home.join("compared");
        remove(&folder).map_err(about(&folder))?;

        // The first run shows which sites are too hot, and neither side is to have them.
        let first = program(&request, &new, None, &folder.join("first"))?.0;
        let began = Instant::now();
        run_once(&first, &new.runs(), "the working tree")?;
        let mut spent = began.elapsed();
        let (new_program, knowledge) = program(&request, &new, None, &folder.join("new-program"))?;
        let old_program = program(&request, &old, Some(knowledge), &folder.join("old-program"))?.0;
        let sides = [(old_program, self.revision.as_str()), (new_program, "the working tree")];

        let mut runs: [Vec<Profile>; 2] = Default::default();
        loop {
            // Each goes first in turn, so that a drift of the machine's speed favours neither.
            let began = Instant::now();
            for side in if runs[0].len().is_multiple_of(2) { [0, 1] } else { [1, 0] } {
                let (launch, name) = &sides[side];
                runs[side].push(read_run(&run_once(launch, &folder.join(SIDES[side]), name)?)?);
            }
            spent += began.elapsed();
            let elapsed = Pair::elapsed(&runs);
            let is_clear = elapsed.change().abs() > CLEAR_CHANGE * elapsed.noise()
                || elapsed.noise() < LOW_NOISE * elapsed.0[0].mean();
            if runs[0].len() >= FEWEST_RUNS && is_clear {
                break;
            }
            if spent >= self.time_limit {
                let noise = match runs[0].len() {
                    1 => "one run a side".to_owned(),
                    _ => format!("noise of {}", percent(elapsed.noise() / elapsed.0[0].mean())),
                };
                complain(&format!(
                    "the time limit is up after {}, with {noise}; --time-limit gives more",
                    duration(spent.as_nanos() as f64)
                ));
                break;
            }
        }
        complain(&format!("the runs are in {}", shown(&folder).display()));
        self.judgement.give(runs)
    }
}

/// Builds one side, and copies its program to `folder`, since the other side's has the same path.
fn program(
    request: &Request,
    workspace: &Workspace,
    knowledge: Option<super::build::Knowledge>,
    folder: &Path,
) -> Result<(Launch, super::build::Knowledge), String> {
    let (built, knowledge) = build(request, workspace, knowledge)?;
    let mut launch =
        built.launches.into_iter().next().ok_or("cargo has found no program to run")?;
    let copy = folder.join(launch.program.file_name().unwrap_or_default());
    fs::create_dir_all(folder)
        .and_then(|()| fs::copy(&launch.program, &copy))
        .map_err(about(&copy))?;
    launch.start.words[0] = copy.into();
    Ok((launch, knowledge))
}

/// Gives the file of its profile. What it prints is shown only if it fails.
fn run_once(launch: &Launch, folder: &Path, name: &str) -> Result<PathBuf, String> {
    let log = Path::new(&launch.start.words[0]).with_added_extension("log");
    let output =
        fs::create_dir_all(folder).and_then(|()| File::create(&log)).map_err(about(&log))?;
    let (before, mut command) = (saved::list(folder).len(), launch.command());
    command.env(RUNS_VARIABLE, folder).env("PROFILED_REPORT", "none").env_remove("PROFILED_OUTPUT");
    let ended = supervise(
        command.stdin(input()).stdout(output.try_clone().map_err(about(&log))?).stderr(output),
    )?;
    if ended.was_signalled {
        end_like(ended.status);
    }
    if !ended.status.success() {
        _ = std::io::stderr().write_all(&fs::read(&log).unwrap_or_default());
        return Err(format!("the program of {name} has failed ({})", ended.status));
    }
    let latest = saved::list(folder).into_iter().skip(before).next_back();
    latest.map(|run| run.path).ok_or_else(|| format!("the program of {name} has saved no profile"))
}

/// Each run reads a file from its start. Any other input could serve only one.
fn input() -> Stdio {
    let Ok(mut file) = std::io::stdin().as_fd().try_clone_to_owned().map(File::from) else {
        return Stdio::null();
    };
    match file.metadata().is_ok_and(|found| found.is_file()) && file.rewind().is_ok() {
        true => file.into(),
        false => Stdio::null(),
    }
}
