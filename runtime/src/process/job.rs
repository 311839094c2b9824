//! The run of an MPI rank, whose profile goes into its job's.

use super::ending::{Occasion, attempt_draft, with_lines};
use super::outputs;
use super::sequel::{self, Sequel};
use super::state::PROCESS;
use crate::mpi::{self, Job, Meeting, SUCCESS};
use crate::os::launcher::RankInJob;
use crate::profile::Profile;
use crate::profile::gather::{self, Step};
use crate::readout::Draft;
use crate::region::unrecorded;
use std::ffi::{c_int, c_void};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

/// A rank that has waited this long for the others saves its own files.
const SAVE_AFTER: Duration = Duration::from_secs(2);
/// It gives up on them after this long, or a tenth of the run if that is longer.
const PATIENCE: Duration = Duration::from_secs(20);
/// It does so sooner where some ranks may never come: the launcher shows several programs, or MPI
/// has started unseen, and a rank that runs no Rust knows nothing of the merge.
const PATIENCE_IN_DOUBT: Duration = Duration::from_secs(3);

const NOT_MERGED: &str = "the ranks did not merge in MPI_Finalize, since some came too late or \
                          have no profiler; each wrote its own profile";

/// # Safety
/// MPI is running, and this thread may call it.
pub unsafe fn join(was_seen_starting: bool) {
    unsafe extern "C" fn on_finalize(
        _: mpi_sys::MPI_Comm,
        _: c_int,
        _: *mut c_void,
        _: *mut c_void,
    ) -> c_int {
        // SAFETY: MPI calls it from `MPI_Finalize`.
        unsafe { finalize((), || SUCCESS) }
    }
    let wants_barriers = PROCESS.settings().is_some_and(|settings| settings.barriers);
    // SAFETY: the caller's promise.
    PROCESS.mpi.job.get_or_init(|| unsafe {
        mpi::call_at_finalize(on_finalize);
        Job::find(wants_barriers, was_seen_starting)
    });
}

/// # Safety
/// If MPI is running, this thread may call it.
#[cold]
pub unsafe fn join_if_started_unseen() {
    if mpi::is_running() {
        // SAFETY: the caller's promise.
        unsafe { join(false) }
    }
}

/// `call` keeps the row of `MPI_Finalize` open, and `forward` makes the call.
///
/// # Safety
/// The program has made its last call of MPI.
pub unsafe fn finalize<T>(call: T, forward: impl FnOnce() -> c_int) -> c_int {
    let is_first = mpi::is_running() && !PROCESS.mpi.has_ended.swap(true, SeqCst);
    // A rank that is the whole job reports when it exits, as any program does.
    let Some(job) = PROCESS.mpi.job.get().filter(|job| is_first && job.rank.size > 1) else {
        return forward();
    };
    // SAFETY: MPI is running, and the caller's promise.
    let sequel = unsafe { end_together(job, call) };
    let code = forward();
    if let Some(sequel) = sequel {
        PROCESS.with_history(|history| history.begin_sequel(sequel::PHASE));
        PROCESS.writer.with(|writer| (writer.is_finished, writer.sequel) = (false, Some(sequel)));
    }
    code
}

/// Every rank takes part, whatever its state: the others would wait for one that stayed out.
unsafe fn end_together<T>(job: &Job, call: T) -> Option<Sequel> {
    let has_panicked = std::thread::panicking();
    // A wait for ranks that never come is ours and not the program's, so this one leaves it out.
    let own = own_draft(has_panicked).unwrap_or_default();
    let named = |draft| PROCESS.writer.with(|writer| with_lines(writer, draft));
    let meeting = unrecorded(|| {
        let patience = match job.has_several_programs || !job.was_seen_starting {
            true => PATIENCE_IN_DOUBT,
            false => PATIENCE.max(Duration::from_nanos(own.profile.wall_ns() as u64) / 10),
        };
        // If the others never get here, this is all that will be left of the rank. After a panic
        // that is likely, and without files its own report has to do.
        let has_files = PROCESS.settings().is_some_and(|settings| !settings.outputs.is_empty());
        let save_alone =
            || _ = write(&named(own.clone()), PROCESS.rank(), has_panicked && !has_files);
        let soon = if has_panicked { Duration::ZERO } else { SAVE_AFTER };
        // SAFETY: the caller's promise.
        unsafe { Meeting::call(soon, save_alone, patience) }
    });
    drop(call);
    let with_the_wait = meeting.as_ref().and_then(|_| own_draft(has_panicked));
    unrecorded(move || {
        let mut own = named(with_the_wait.unwrap_or(own));
        let is_saved = meeting.and_then(|meeting| merge(job, &meeting, own.clone()));
        if is_saved.is_none() {
            own.run.warnings.push(NOT_MERGED.into());
            write(&own, PROCESS.rank(), true);
        }
        PROCESS.writer.with(|writer| {
            writer.is_finished = true;
            // The merged files make the rank's own stale.
            writer.interim.end(is_saved == Some(true));
        });
        Sequel::after(&own)
    })
}

/// `None` with recording off.
fn own_draft(has_panicked: bool) -> Option<Draft> {
    unrecorded(|| PROCESS.recorder.devices.explain_if_unused());
    let occasion = Occasion::Request(has_panicked.then_some("ended by a panic"));
    let mut draft = PROCESS
        .is_writer()
        .then(|| PROCESS.writer.with(|writer| attempt_draft(writer, occasion)))??;
    // Regions around `MPI_Finalize` are open on every rank, which is no news.
    draft.profile.ranks.iter_mut().for_each(|rank| rank.stops.retain(|stop| stop.panicked));
    Some(draft)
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
