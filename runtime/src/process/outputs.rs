//! Sends a profile where the settings say.

use super::state::{PROCESS, Writer};
use crate::atomic_file::{self, Pace};
use crate::os::launcher::{self, RankInJob};
use crate::os::signal_mask::without_write_signals;
use crate::os::{copies, stderr};
use crate::profile::Profile;
use crate::report::{self, Options};
use crate::settings::{Format, Output, RUNS_VARIABLE, Settings, View};
use crate::site::SavedRuns;
use std::fs::File;
use std::io;
use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

/// 1 for the first copy of the profiler in the process.
fn copy_number() -> usize {
    1 + PROCESS.earlier_copies.get_or_init(copies::register)
}

/// `run.json` → `run.rank3.json` for a rank that writes alone, `run.2.json` for a second copy,
/// `run.spawned4711.json` for a spawned job, and `run.pid4711.json` for a forked child. `last` goes
/// after those.
fn path(output: &Output, rank: Option<RankInJob>, last: &str) -> PathBuf {
    let (Some(text), Ok((_, ending))) = (output.path.to_str(), Format::of(&output.path)) else {
        return output.path.clone();
    };
    let mut path = text.replace("%p", &std::process::id().to_string());
    let copy = Some(copy_number()).filter(|&number| number > 1).map(|number| format!(".{number}"));
    let is_told_apart = text.contains("%p") || PROCESS.family.has_plain_names();
    let child = (!is_told_apart).then(|| format!(".pid{}", std::process::id()));
    let spawned = (PROCESS.place().is_spawned && !text.contains("%p"))
        .then(|| format!(".spawned{}", std::process::id()));
    let rank = rank.map(|rank| format!(".rank{}", rank.index));
    for part in [copy, spawned, rank, child, Some(last.to_owned())].into_iter().flatten() {
        path.insert_str(path.len() - ending, &part);
    }
    path.into()
}

/// `PROGRAM@ID.json`, for a program that `cargo profiled` has built. One that has been copied to another
/// machine saves nothing unasked.
pub fn saved_run() -> Option<PathBuf> {
    let usual = SavedRuns::folder()?;
    let folder = std::env::var_os(RUNS_VARIABLE).map_or(usual.to_owned(), PathBuf::from);
    let program = std::env::current_exe().ok()?;
    let id = launcher::job_id().unwrap_or_else(|| {
        let since_1970 =
            PROCESS.recorder.clock.start().duration_since(UNIX_EPOCH).unwrap_or_default();
        format!("{}-{}", since_1970.as_secs(), std::process::id())
    });
    let is_odd = |letter: char| !letter.is_alphanumeric() && !"-_".contains(letter);
    let [program, id] =
        [&*program.file_name()?.to_string_lossy(), &id].map(|part| part.replace(is_odd, "-"));
    folder.is_dir().then(|| folder.join(format!("{program}@{id}.json")))
}

/// The program's own stream, if the path leads to the file that it goes to, as `/dev/stdout` does.
/// Replacing that file would lose the program's output.
fn stream_behind(_path: &Path) -> Option<ManuallyDrop<File>> {
    #[cfg(unix)]
    {
        use crate::os::descriptor::{Descriptor, FileId};
        let file = FileId::of(&std::fs::metadata(_path).ok().filter(|found| found.is_file())?);
        Descriptor::writing_to(file).find(|stream| !stream.is_private()).map(Descriptor::file)
    }
    #[cfg(not(unix))]
    None
}

/// Each file is complained of once, however often it is rewritten.
fn complain(writer: &mut Writer, output: &Output, error: &io::Error) {
    if !writer.unwritable.contains(&output.path) {
        writer.unwritable.push(output.path.clone());
        stderr::warn(&format!(
            "cannot write {}: {error}; the report will go to stderr",
            output.path.display()
        ));
    }
}

/// Finds a bad path now, and not hours from now.
pub fn check(settings: &Settings) {
    if let Some(output) = settings.outputs.first().filter(|_| copy_number() > 1) {
        let own = path(output, PROCESS.rank(), "");
        stderr::warn(&format!(
            "a shared library has its own copy of the profiler, which writes {}",
            own.display()
        ));
    }
    for output in &settings.outputs {
        let path = path(output, PROCESS.rank(), "");
        if stream_behind(&path).is_none()
            && let Err(error) = without_write_signals(|| atomic_file::check(&path))
        {
            PROCESS.writer.with(|writer| complain(writer, output, &error));
        }
    }
}

/// Returns whether the profile is safe in files.
pub fn write(
    writer: &mut Writer,
    profile: &Profile,
    settings: &Settings,
    alone: Option<RankInJob>,
    is_last: bool,
) -> bool {
    let is_saved = PROCESS.rescue.attempt(|| write_all(writer, profile, settings, alone, is_last));
    is_saved.unwrap_or_else(|| {
        stderr::write(
            "profiled: the report could not be finished, most likely for lack of memory\n",
        );
        false
    })
}

fn write_all(
    writer: &mut Writer,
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
    let pace = if is_dying { Pace::InHaste } else { Pace::Careful };
    let mut is_saved = !settings.lost_an_output;
    #[cfg(feature = "mpi")]
    let (last, is_minor) = match &writer.sequel {
        Some(sequel) => (".after", !sequel.is_noticeable(profile.wall_ns())),
        None => ("", false),
    };
    #[cfg(not(feature = "mpi"))]
    let (last, is_minor) = ("", false);
    for output in &settings.outputs {
        #[cfg(feature = "mpi")]
        if alone.is_some() && !is_last && last.is_empty() {
            writer.interim.claim(&path(output, alone, ""), path(output, alone, ".earlier"));
        }
        let (path, render) = (path(output, alone, last), |file: &mut dyn io::Write| {
            report::render(profile, output.format, &options, file)
        });
        let written = without_write_signals(|| match stream_behind(&path) {
            Some(mut stream) => render(&mut *stream),
            None => atomic_file::fill(&path, pace, &render),
        });
        if let Err(error) = written {
            complain(writer, output, &error);
            is_saved = false;
        }
    }
    let has_content =
        !profile.paths.is_empty() || !profile.phases.is_empty() || profile.steps.count() > 0;
    // A pool may have hundreds of children, whose files will do.
    let has_own_file = PROCESS.family.is_child()
        && !settings.outputs.is_empty()
        && !PROCESS.family.has_plain_names();
    if is_last && has_content && !((is_silent || has_own_file || is_minor) && is_saved) {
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
