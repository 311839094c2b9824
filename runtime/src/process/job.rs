//! The end of the run for an MPI rank, whose profile goes into its job's.

use super::ending::{Occasion, attempt_profile, save};
use super::outputs;
use super::state::PROCESS;
use crate::mpi::{Job, Meeting};
use crate::os::launcher::RankInJob;
use crate::os::stderr;
use crate::profile::Profile;
use crate::profile::gather::{self, Step};
use crate::region::unrecorded;
use std::time::Duration;

/// A rank that has waited this long for the others saves its own files.
const SAVE_AFTER: Duration = Duration::from_secs(2);
/// It gives up on them after this long, or a tenth of the run if that is longer.
const PATIENCE: Duration = Duration::from_secs(20);
/// It does so sooner where the launcher shows several programs, as some may have no profiler.
const PATIENCE_AMONG_PROGRAMS: Duration = Duration::from_secs(3);

const NOT_MERGED: &str = "the ranks did not merge in MPI_Finalize, since some came too late or \
                          have no profiler; each wrote its own profile";

/// Every rank takes part, whatever its state: the others would wait for one that stayed out.
///
/// # Safety
/// MPI is running, and the program has made its last call.
pub unsafe fn finalize(job: &Job) {
    let has_panicked = std::thread::panicking();
    let own = own_profile(has_panicked);
    unrecorded(|| {
        let mut own = own.unwrap_or_default();
        let patience = match job.has_several_programs {
            true => PATIENCE_AMONG_PROGRAMS,
            false => PATIENCE.max(Duration::from_nanos(own.wall_ns() as u64) / 10),
        };
        // If the others never get here, this is all that will be left of the rank. After a panic
        // that is likely, and without files its own report has to do.
        let has_files = PROCESS.settings().is_some_and(|settings| !settings.outputs.is_empty());
        let save_alone = || _ = write(&own, PROCESS.rank(), has_panicked && !has_files);
        let soon = if has_panicked { Duration::ZERO } else { SAVE_AFTER };
        // SAFETY: the caller's promise.
        let meeting = unsafe { Meeting::call(soon, save_alone, patience) };
        let is_saved = meeting.and_then(|meeting| merge(job, &meeting, own.clone()));
        if is_saved.is_none() {
            own.run.warnings.push(NOT_MERGED.into());
            write(&own, PROCESS.rank(), true);
        }
        PROCESS.calls_at_merge.get_or_init(|| PROCESS.recorder.calls());
        PROCESS.writer.with(|writer| writer.is_finished = true);
        // The merged files make the rank's own stale.
        PROCESS
            .settings()
            .filter(|_| is_saved == Some(true))
            .inspect(|settings| outputs::withdraw(settings));
    });
}

/// `None` with recording off.
fn own_profile(has_panicked: bool) -> Option<Profile> {
    unrecorded(|| PROCESS.recorder.devices.explain_if_unused());
    let occasion = Occasion::Request(has_panicked.then_some("ended by a panic"));
    let mut profile = PROCESS
        .is_writer()
        .then(|| PROCESS.writer.with(|writer| attempt_profile(writer, occasion)))??;
    // Regions around `MPI_Finalize` are open on every rank, which is no news.
    profile.ranks.iter_mut().for_each(|rank| rank.stops.retain(|stop| stop.panicked));
    Some(profile)
}

/// Returns whether the root has put the merged profile in files.
fn merge(job: &Job, meeting: &Meeting, mut profile: Profile) -> Option<bool> {
    gather::slim(&mut profile, job.rank.size);
    for step in gather::plan(job.rank.index, job.rank.size) {
        match step {
            Step::Receive(child) => gather::absorb(&mut profile, &meeting.receive(child)?, child),
            Step::Send(parent) => meeting.send(parent, gather::encode(&profile))?,
        }
    }
    // No rank may die before the root has written, or the launcher would kill the root.
    meeting.answer_of_root(job.rank.index == 0 && write(&profile, None, true))
}

/// `alone` is the rank, unless the profile is the job's. The root writes that even if it has
/// finished alone, or records nothing itself. Returns whether the profile is safe in files.
fn write(profile: &Profile, alone: Option<RankInJob>, is_last: bool) -> bool {
    let Some(settings) = PROCESS.settings().filter(|_| !profile.ranks.is_empty()) else {
        return false;
    };
    PROCESS.writer.with(|writer| {
        if writer.is_finished && alone.is_some() {
            return false;
        }
        writer.is_finished |= is_last;
        outputs::write(writer, profile, settings, alone, is_last)
    })
}

pub fn abort() {
    save(Occasion::Death { words: "called MPI_Abort", crashed: None });
}

/// At exit. One rank speaks for all.
pub(super) fn mention_late_regions() {
    let is_first = PROCESS.is_writer()
        && !PROCESS.family.is_child()
        && PROCESS.rank().is_none_or(|rank| rank.index == 0);
    if is_first
        && PROCESS.calls_at_merge.get().is_some_and(|&calls| calls != PROCESS.recorder.calls())
    {
        stderr::warn("regions ran after MPI_Finalize, and are not in the report");
    }
}
