//! The helper thread. It sleeps until a signal comes or an interval has passed.

#[cfg(unix)]
use super::signals;
use crate::settings::Settings;
use std::thread;
use std::time::Instant;

/// Why a profile is wanted.
pub enum Wake {
    /// The program goes on.
    Save(&'static str),
    #[cfg_attr(not(unix), allow(dead_code))]
    Finish(&'static str),
}

pub fn start(settings: &'static Settings, write: fn(Wake)) {
    let interval = settings.interval.filter(|_| !settings.outputs.is_empty());
    let handles_signals = cfg!(unix) && settings.signals;
    if interval.is_none() && !handles_signals {
        return;
    }
    let watch = move || {
        let next_save = || interval.and_then(|interval| Instant::now().checked_add(interval));
        let mut due = next_save();
        loop {
            match due {
                Some(due) => thread::park_timeout(due.saturating_duration_since(Instant::now())),
                None => thread::park(),
            }
            #[cfg(unix)]
            signals::act(write);
            if due.is_some_and(|due| Instant::now() >= due) {
                write(Wake::Save("still running"));
                due = next_save();
            }
        }
    };
    let spawn = || thread::Builder::new().name("profiled".into()).spawn(watch);
    #[cfg(unix)]
    let spawned = signals::all_blocked(spawn).inspect(|watcher| {
        if handles_signals {
            signals::install(watcher.thread().clone());
        }
    });
    #[cfg(not(unix))]
    let spawned = spawn();
    if let Err(error) = spawned {
        super::stderr::warn(&format!(
            "cannot start a thread ({error}), so only a normal exit gives a report"
        ));
    }
}
