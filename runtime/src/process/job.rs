//! The end of the run, for a rank whose profile goes into its job's.

use super::{FINISHED, outputs};
use crate::profile::Profile;
use crate::record;
use std::sync::PoisonError;

/// Writes this rank's own files. Without any, its own report has to do.
pub fn save_alone(ending: Option<&str>) {
    let has_files = record::settings().is_some_and(|settings| !settings.outputs.is_empty());
    super::write(ending, !has_files);
}

/// `None` with recording off.
pub fn profile_for_merge(ending: Option<&str>) -> Option<Profile> {
    let mut profile = record::is_recording().then(|| super::profile(ending, true))??;
    // Regions around `MPI_Finalize` are open on every rank, which is no news.
    profile.ranks.iter_mut().for_each(|rank| rank.stops.retain(|stop| stop.panicked));
    Some(profile)
}

/// Writes the merged profile, on the root. Returns whether it is safe in files.
pub fn finish_job(profile: &Profile) -> bool {
    let Some(settings) = record::settings().filter(|_| !profile.ranks.is_empty()) else {
        return false;
    };
    let mut finished = FINISHED.lock().unwrap_or_else(PoisonError::into_inner);
    *finished = true;
    std::panic::catch_unwind(|| outputs::write(profile, settings, None, true)).unwrap_or(false)
}

/// Nothing more is written, and what the merged files make stale is removed.
pub fn leave_job(is_saved: bool) {
    *FINISHED.lock().unwrap_or_else(PoisonError::into_inner) = true;
    record::settings().filter(|_| is_saved).inspect(|settings| outputs::withdraw(settings));
}
