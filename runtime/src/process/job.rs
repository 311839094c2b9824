//! The end of the run, for a rank whose profile goes into its job's.

use super::{FINISHED, launcher, outputs};
use crate::profile::Profile;
use crate::record;
use std::sync::{OnceLock, PoisonError};

static CALLS_AT_MERGE: OnceLock<u64> = OnceLock::new();

/// At exit. One rank speaks for all.
pub fn mention_late_regions() {
    let is_first = launcher::rank().is_none_or(|rank| rank.index == 0);
    if is_first && CALLS_AT_MERGE.get().is_some_and(|&calls| calls != record::calls_so_far()) {
        super::stderr::warn("regions ran after MPI_Finalize, and are not in the report");
    }
}

/// Writes this rank's own files. Without any, the report of a rank that has panicked has to do.
pub fn save_alone(profile: &Profile) {
    let has_files = record::settings().is_some_and(|settings| !settings.outputs.is_empty());
    let has_panicked = profile.ranks.iter().any(|rank| rank.ending.is_some());
    write(profile, launcher::rank(), has_panicked && !has_files);
}

pub fn finish_alone(profile: &Profile) {
    write(profile, launcher::rank(), true);
}

/// `None` with recording off.
pub fn profile_for_merge(ending: Option<&str>) -> Option<Profile> {
    record::confirm_open(false);
    record::unrecorded(crate::device::explain_if_unused);
    let mut profile = record::is_recording().then(|| super::profile(ending, true))??;
    // Regions around `MPI_Finalize` are open on every rank, which is no news.
    profile.ranks.iter_mut().for_each(|rank| rank.stops.retain(|stop| stop.panicked));
    Some(profile)
}

/// Writes the merged profile, on the root. Returns whether it is safe in files.
pub fn finish_job(profile: &Profile) -> bool {
    write(profile, None, true)
}

fn write(profile: &Profile, alone: Option<launcher::Rank>, is_last: bool) -> bool {
    let Some(settings) = record::settings().filter(|_| !profile.ranks.is_empty()) else {
        return false;
    };
    let mut finished = FINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    if *finished && alone.is_some() {
        return false;
    }
    *finished |= is_last;
    std::panic::catch_unwind(|| outputs::write(profile, settings, alone, is_last)).unwrap_or(false)
}

/// Nothing more is written, and what the merged files make stale is removed.
pub fn leave_job(is_saved: bool) {
    CALLS_AT_MERGE.get_or_init(record::calls_so_far);
    *FINISHED.lock().unwrap_or_else(PoisonError::into_inner) = true;
    record::settings().filter(|_| is_saved).inspect(|settings| outputs::withdraw(settings));
}
