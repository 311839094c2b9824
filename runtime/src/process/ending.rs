//! Takes the process's profile, and writes it: at the end, or on the way.

use super::outputs;
use super::state::{PROCESS, Writer};
use crate::os::rescue::Rescue;
use crate::os::{launcher, pages, stderr};
use crate::profile::Profile;
use crate::readout::{Draft, History, Panics, Scene};
use crate::region::unrecorded;
use crate::samples::Symbols;
use std::mem::ManuallyDrop;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

const HISTORY_PATIENCE: Duration = Duration::from_millis(700);
/// The line tables of a large program take about this much to read.
const ROOM_FOR_NAMING: usize = 256 << 20;
/// What Rust's runtime exits with after a panic.
const PANIC_STATUS: i32 = 101;

/// Why a profile is taken. The words tell its reader.
#[derive(Clone, Copy, PartialEq)]
pub enum Occasion {
    /// The program has asked for it.
    Request(Option<&'static str>),
    /// The program goes on, and knows nothing of it.
    Meanwhile(&'static str),
    Death {
        words: &'static str,
        crashed: Option<usize>,
    },
    /// The process may end now with no word to us. If it opens more regions, it reports again.
    #[cfg_attr(not(unix), allow(dead_code))]
    LikelyExit,
    Exit,
}

impl Occasion {
    fn is_last(self) -> bool {
        !matches!(self, Occasion::Request(_) | Occasion::Meanwhile(_))
    }

    fn words(self) -> Option<&'static str> {
        match self {
            Occasion::Request(words) => words,
            Occasion::Meanwhile(words) | Occasion::Death { words, .. } => Some(words),
            Occasion::LikelyExit | Occasion::Exit => None,
        }
    }

    fn scene(self) -> Scene {
        let panics = match (self, PROCESS.exit_status.get()) {
            (Occasion::Exit, Some(0)) | (Occasion::LikelyExit, _) => Panics::None,
            (Occasion::Exit, _) if std::thread::panicking() => Panics::All,
            (Occasion::Exit, Some(&PANIC_STATUS) | None) => Panics::Unwound,
            _ if self.words().is_some_and(|words| words.ends_with("a panic")) => Panics::All,
            _ => Panics::Final,
        };
        let crashed = if let Occasion::Death { crashed, .. } = self { crashed } else { None };
        let has_returned = matches!(self, Occasion::Exit | Occasion::LikelyExit);
        Scene { rank: PROCESS.place().index, has_returned, crashed, panics }
    }
}

/// The profile so far, with no lines: naming those takes too long for a snapshot.
pub fn profile(occasion: Occasion) -> Option<Profile> {
    PROCESS.with_history(|history| {
        settle_devices(occasion);
        describe(history, occasion).profile
    })
}

/// A dying process has seconds for its report, and a rank that its launcher is killing has one.
fn patience_for_names() -> Duration {
    #[cfg(unix)]
    if PROCESS.fate.cause.get().is_some() {
        return Duration::from_millis(if PROCESS.rank().is_some() { 400 } else { 2_000 });
    }
    Duration::MAX
}

/// Names the samples. It holds up no thread of the program, and if it fails, the rest is still there.
pub(super) fn with_lines(writer: &mut Writer, draft: Draft) -> Profile {
    let Draft { mut profile, samples } = draft;
    unrecorded(|| {
        let Some(samples) = samples else { return };
        let name =
            || samples.name(&PROCESS.recorder.sampler, &mut writer.symbols, patience_for_names());
        let has_room =
            PROCESS.takes_signals() && writer.is_finished || pages::has_room(ROOM_FOR_NAMING);
        match has_room.then(|| PROCESS.rescue.attempt(name)).flatten() {
            Some(lines) => lines.add_to(&mut profile),
            None => {
                // They may be half changed, and so cannot be freed.
                _ = ManuallyDrop::new(std::mem::replace(&mut writer.symbols, Symbols::new()));
                profile
                    .run
                    .warnings
                    .push("the samples could not be named, most likely for lack of memory".into());
            }
        }
    });
    profile
}

/// [`profile`] for the thread that writes, which survives if that cannot be made.
pub(super) fn attempt_draft(_: &mut Writer, occasion: Occasion) -> Option<Draft> {
    let room = &PROCESS.recorder.room;
    if occasion.is_last() {
        room.reserve.release();
    }
    // A program that goes on needs its memory, and an attempt that fails would keep what it took.
    let may_fail = occasion.is_last() && Rescue::IS_POSSIBLE && PROCESS.takes_signals();
    let has_room = may_fail || pages::has_room(room.bytes_for_a_report());
    let attempt = |history: &History| {
        settle_devices(occasion);
        let profile =
            has_room.then(|| PROCESS.rescue.attempt(|| describe(history, occasion))).flatten();
        if profile.is_none() {
            stderr::write(
                "profiled: the profile could not be made, most likely for lack of memory\n",
            );
        }
        profile
    };
    let Occasion::Death { crashed: Some(thread), .. } = occasion else {
        return PROCESS.with_history(|history| attempt(history))?;
    };
    // The history may be held by the thread that has crashed, or by one that waits for that thread.
    let patience =
        if PROCESS.history.is_held_by(thread) { Duration::ZERO } else { HISTORY_PATIENCE };
    let lost = History::after_a_loss(&PROCESS.recorder);
    unrecorded(|| {
        PROCESS.history.with_patience(patience, |history| attempt(history.unwrap_or(&lost)))
    })
}

fn settle_devices(occasion: Occasion) {
    let patiently = match occasion {
        // The thread that has crashed may have been in the driver.
        Occasion::Death { crashed: Some(_), .. } => return,
        Occasion::Death { .. } | Occasion::Meanwhile(_) => false,
        Occasion::Request(_) | Occasion::LikelyExit | Occasion::Exit => true,
    };
    if PROCESS.recorder.devices.is_active() {
        PROCESS.recorder.lanes().for_each(|lane| lane.measures.device_time.settle(patiently));
    }
}

/// The recorder's figures, with the facts about this process.
fn describe(history: &History, occasion: Occasion) -> Draft {
    let (recorder, rank) = (&PROCESS.recorder, PROCESS.place());
    if occasion.is_last() && !PROCESS.family.is_child() {
        recorder.devices.explain_if_unused();
    }
    let Draft { mut profile, samples } = history.draft(occasion.scene());
    let (run, date) = (&mut profile.run, recorder.clock.start().max(UNIX_EPOCH));
    run.command =
        std::env::args_os().map(|argument| argument.to_string_lossy().into_owned()).collect();
    let program = run.command.first().map(Into::into).or_else(|| std::env::current_exe().ok());
    let name = program.as_deref().and_then(|path: &Path| path.file_name());
    run.program = name.unwrap_or_default().to_string_lossy().into_owned();
    run.device = recorder.devices.description();
    run.warnings.extend(recorder.devices.warnings.given());
    if PROCESS.family.is_child() {
        run.warnings
            .push(format!("this is forked child {}, from its first region on", std::process::id()));
    }
    #[cfg(feature = "mpi")]
    {
        run.incomparable = PROCESS.mpi.hidden_calls().map(str::to_owned);
    }
    run.date = humantime::format_rfc3339_seconds(date).to_string();
    (run.debug, run.job_size) = (cfg!(debug_assertions), rank.size.max(1));
    for rank in &mut profile.ranks {
        (rank.host, rank.ending) = (launcher::host(), occasion.words().map(str::to_owned));
        rank.started_ns =
            date.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_nanos() as u64);
    }
    Draft { profile, samples }
}

/// Writes the files, and if the program is at its end, the report. After that it does nothing.
pub fn save(occasion: Occasion) {
    let Some(settings) = PROCESS.settings().filter(|_| PROCESS.is_writer()) else { return };
    // A thread that is inside the profiler may hold the lock.
    if (settings.outputs.is_empty() && !occasion.is_last()) || crate::region::is_busy() {
        return;
    }
    #[cfg(unix)]
    super::death::await_if_sealed();
    PROCESS.writer.with(|writer| {
        if writer.is_finished
            || writer.reported_calls.is_some_and(|calls| calls == PROCESS.recorder.calls())
        {
            return;
        }
        writer.is_finished = occasion.is_last() && occasion != Occasion::LikelyExit;
        writer.reported_calls =
            (occasion == Occasion::LikelyExit).then(|| PROCESS.recorder.calls());
        let profile = attempt_draft(writer, occasion).map(|draft| with_lines(writer, draft));
        #[cfg(feature = "mpi")]
        let profile = match &writer.sequel {
            Some(sequel) => unrecorded(|| sequel.cut(profile?)),
            None => profile,
        };
        if let Some(profile) = profile {
            PROCESS.family.note_writing();
            unrecorded(|| {
                outputs::write(writer, &profile, settings, PROCESS.rank(), occasion.is_last());
                // It is freed as the profiler's own, unless the end of the process does that sooner.
                if writer.is_finished { std::mem::forget(profile) } else { drop(profile) }
            });
        }
    });
    #[cfg(unix)]
    super::death::await_if_sealed();
}

pub(super) fn mention_lost_children() {
    if let lost @ 1.. = PROCESS.family.take_lost_children() {
        unrecorded(|| {
            stderr::warn(&format!(
                "{lost} of the forked children opened regions and left no profile: set \
                 PROFILED_OUTPUT, and call profiled::save() in them before _exit or exec"
            ))
        });
    }
}
