//! Sends a profile where the settings say.

use super::state::PROCESS;
use crate::atomic_file;
use crate::os::launcher::RankInJob;
use crate::os::signal_mask::without_write_signals;
use crate::os::{copies, stderr};
use crate::profile::Profile;
use crate::report::{self, Options};
use crate::settings::{Format, Output, Settings, View};
use std::io;
use std::path::PathBuf;
use std::sync::PoisonError;

/// 1 for the first copy of the profiler in the process.
fn copy_number() -> usize {
    1 + PROCESS.earlier_copies.get_or_init(copies::register)
}

/// `run.json` → `run.rank3.json` for a rank that writes alone, and `run.2.json` for a second copy.
fn path(output: &Output, rank: Option<RankInJob>) -> PathBuf {
    let (Some(text), Ok((_, ending))) = (output.path.to_str(), Format::of(&output.path)) else {
        return output.path.clone();
    };
    let mut path = text.replace("%p", &std::process::id().to_string());
    let copy = Some(copy_number()).filter(|&number| number > 1).map(|number| format!(".{number}"));
    for part in copy.into_iter().chain(rank.map(|rank| format!(".rank{}", rank.index))) {
        path.insert_str(path.len() - ending, &part);
    }
    path.into()
}

/// Each file is complained of once, however often it is rewritten.
fn complain(output: &Output, error: &io::Error) {
    let mut named = PROCESS.unwritable.lock().unwrap_or_else(PoisonError::into_inner);
    if !named.contains(&output.path) {
        named.push(output.path.clone());
        stderr::warn(&format!(
            "cannot write {}: {error}; the report will go to stderr",
            output.path.display()
        ));
    }
}

/// Finds a bad path now, and not hours from now.
pub fn check(settings: &Settings) {
    if let Some(output) = settings.outputs.first().filter(|_| copy_number() > 1) {
        let own = path(output, PROCESS.rank());
        stderr::warn(&format!(
            "a shared library has its own copy of the profiler, which writes {}",
            own.display()
        ));
    }
    for output in &settings.outputs {
        if let Err(error) =
            without_write_signals(|| atomic_file::check(&path(output, PROCESS.rank())))
        {
            complain(output, &error);
        }
    }
}

/// Removes the files that this rank has written alone.
#[cfg(feature = "mpi")]
pub fn withdraw(settings: &Settings) {
    if let Some(rank) = PROCESS.rank() {
        settings
            .outputs
            .iter()
            .for_each(|output| _ = std::fs::remove_file(path(output, Some(rank))));
    }
}

/// Returns whether the profile is safe in files.
pub fn write(
    profile: &Profile,
    settings: &Settings,
    alone: Option<RankInJob>,
    is_last: bool,
) -> bool {
    let shown: Vec<View> =
        settings.views.iter().copied().filter(|&view| view != View::None).collect();
    let is_silent = shown.is_empty();
    let options =
        Options { views: if is_silent { vec![View::Auto] } else { shown }, ..Options::default() };
    let is_dying = is_last && profile.ranks.iter().any(|rank| rank.ending.is_some());
    let save = if is_dying { atomic_file::write_in_haste } else { atomic_file::write };
    let mut is_saved = !settings.lost_an_output;
    for output in &settings.outputs {
        let rendered = report::render(profile, output.format, &options);
        let written =
            rendered.and_then(|text| without_write_signals(|| save(&path(output, alone), &text)));
        if let Err(error) = written {
            complain(output, &error);
            is_saved = false;
        }
    }
    let has_content =
        !profile.paths.is_empty() || !profile.phases.is_empty() || profile.steps.count() > 0;
    if is_last && has_content && !(is_silent && is_saved) {
        stderr::write(&format!(
            "\n{}",
            report::text(
                profile,
                &Options {
                    colour: stderr::takes_colour(),
                    said: PROCESS.recorder.devices.warnings.given(),
                    ..options
                }
            )
        ));
    }
    is_saved && !settings.outputs.is_empty()
}
