//! `cargo profiled compare`.

use super::build::{Knowledge, build};
use super::launch::{Launch, end_like, supervise};
use super::mirror::remove;
use super::request::{Building, Request, Verb};
use super::revision::Revision;
use super::workspace::Workspace;
use crate::output::{Outcome, about, complain, shown};
use crate::profiles::Judgement;
use crate::runs::read_run;
use crate::saved;
use clap::Args;
use profiled::profile::Profile;
use profiled::profile::diff::Pair;
use profiled::report::units::{duration, percent};
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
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
        let revision = Revision::find(&self.revision, &new)?;
        let mut old = Workspace::find(&request, Some(revision.lay_out(&new)?), Some(&new.shared))?;
        // Cargo would take the two sides' packages for the same, and give their programs one path.
        old.build.set_file_name("build-of-a-revision");
        revision.mention_absolute_paths(&old);
        if std::io::stdin()
            .as_fd()
            .try_clone_to_owned()
            .and_then(|input| File::from(input).metadata())
            .is_ok_and(|input| input.file_type().is_fifo())
        {
            complain(
                "a pipe cannot serve several runs, so they get no input; a file after `<` can",
            );
        }
        let folder = new.home.join("compared");
        remove(&folder).map_err(about(&folder))?;

        // The first run shows which sites are too hot, and neither side is to have them.
        let first = program(&request, &new, None)?.0;
        let began = Instant::now();
        run_once(&first, &new.runs(), "the working tree")?;
        let mut spent = began.elapsed();
        let (new_program, knowledge) = program(&request, &new, None)?;
        let old_program = program(&request, &old, Some(knowledge))?.0;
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

fn program(
    request: &Request,
    workspace: &Workspace,
    knowledge: Option<Knowledge>,
) -> Result<(Launch, Knowledge), String> {
    let (built, knowledge) = build(request, workspace, knowledge)?;
    Ok((built.launches.into_iter().next().ok_or("cargo has found no program to run")?, knowledge))
}

/// Gives the file of its profile. What it prints is shown only if it fails.
fn run_once(launch: &Launch, folder: &Path, name: &str) -> Result<PathBuf, String> {
    let log = folder.with_extension("log");
    let output =
        fs::create_dir_all(folder).and_then(|()| File::create(&log)).map_err(about(&log))?;
    let (before, mut command) = (saved::list(folder).len(), launch.saving_in(folder));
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
