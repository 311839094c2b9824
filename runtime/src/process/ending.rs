//! Takes the process's profile, and writes it: at the end, or on the way.

use super::outputs;
use super::state::PROCESS;
use crate::os::launcher;
use crate::profile::Profile;
use crate::region::unrecorded;
use std::path::Path;
use std::time::UNIX_EPOCH;

/// Why a profile is taken. The words tell its reader.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The program has asked for it.
    Request(Option<&'static str>),
    /// The program goes on, and knows nothing of it.
    Meanwhile(&'static str),
    Death(&'static str),
    Exit,
}

/// The profile so far, with the facts about this process.
pub fn profile(occasion: Occasion) -> Option<Profile> {
    let (ending, awaits_devices) = match occasion {
        Occasion::Request(words) => (words, true),
        Occasion::Meanwhile(words) | Occasion::Death(words) => (Some(words), false),
        Occasion::Exit => (None, true),
    };
    PROCESS.with_history(|history| {
        let (recorder, rank) = (&PROCESS.recorder, PROCESS.rank().unwrap_or_default());
        recorder.lanes().for_each(|lane| lane.measures.device_time.settle(awaits_devices));
        let mut profile = history.profile(rank.index, occasion == Occasion::Exit);
        let (run, date) = (&mut profile.run, recorder.clock.start().max(UNIX_EPOCH));
        run.command =
            std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
        let program = run.command.first().map(Into::into).or_else(|| std::env::current_exe().ok());
        let name = program.as_deref().and_then(|path: &Path| path.file_name());
        run.program = name.unwrap_or_default().to_string_lossy().into_owned();
        run.device = recorder.devices.description();
        run.warnings.extend(recorder.devices.warnings.given());
        run.date = humantime::format_rfc3339_seconds(date).to_string();
        (run.debug, run.job_size) = (cfg!(debug_assertions), rank.size.max(1));
        for rank in &mut profile.ranks {
            (rank.host, rank.ending) = (launcher::host(), ending.map(str::to_owned));
            rank.started_ns =
                date.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64);
        }
        profile
    })
}

/// Writes the files, and if the program is at its end, the report. After that it does nothing.
pub fn save(occasion: Occasion) {
    let Some(settings) = PROCESS.settings().filter(|_| PROCESS.is_writer()) else { return };
    let (mut is_finished, is_last) =
        (PROCESS.is_finished(), matches!(occasion, Occasion::Death(_) | Occasion::Exit));
    if *is_finished {
        return;
    }
    *is_finished = is_last;
    // A fault of ours must not change the program's exit status.
    _ = std::panic::catch_unwind(|| {
        if is_last {
            PROCESS.recorder.devices.explain_if_unused();
        }
        if let Some(profile) = profile(occasion) {
            // It is also freed as the profiler's own.
            unrecorded(|| outputs::write(&{ profile }, settings, PROCESS.rank(), is_last));
        }
    });
}
