//! The helper thread. It sleeps until a signal comes, an interval has passed or the launcher goes.

use super::ending::{Occasion, save};
#[cfg(unix)]
use super::signals;
use super::state::PROCESS;
use crate::os::{signal_mask, stderr};
use crate::settings::Settings;
#[cfg(unix)]
use std::os::unix::process::parent_id;
use std::thread;
use std::time::{Duration, Instant};

/// Open MPI's ranks leave by `_exit` a second after they lose their launcher.
const LAUNCHER_CHECK: Duration = Duration::from_millis(250);

#[cfg(not(unix))]
fn parent_id() -> u32 {
    0
}

pub fn start(settings: &'static Settings) {
    let interval = settings.interval.filter(|_| !settings.outputs.is_empty());
    let handles_signals = cfg!(unix) && settings.signals;
    if interval.is_none() && !handles_signals {
        return;
    }
    let has_files_to_lose = PROCESS.rank().is_some() && !settings.outputs.is_empty();
    let mut launcher = has_files_to_lose.then(parent_id);
    let watch = move || {
        let next_save = || interval.and_then(|interval| Instant::now().checked_add(interval));
        let mut due = next_save();
        loop {
            let until_due = due.map(|due| due.saturating_duration_since(Instant::now()));
            match until_due.into_iter().chain(launcher.map(|_| LAUNCHER_CHECK)).min() {
                Some(wait) => thread::park_timeout(wait),
                None => thread::park(),
            }
            #[cfg(unix)]
            signals::act();
            if launcher.take_if(|&mut launcher| launcher != parent_id()).is_some() {
                save(Occasion::Meanwhile("left by its launcher"));
            }
            if due.is_some_and(|due| Instant::now() >= due) {
                save(Occasion::Meanwhile("still running"));
                due = next_save();
            }
        }
    };
    let spawn = || thread::Builder::new().name("profiled".into()).spawn(watch);
    let spawned = signal_mask::all_blocked(spawn);
    #[cfg(unix)]
    if let (Ok(helper), true) = (&spawned, handles_signals) {
        signals::install(helper.thread().clone());
    }
    if let Err(error) = spawned {
        stderr::warn(&format!(
            "cannot start a thread ({error}), so only a normal exit gives a report"
        ));
    }
}
