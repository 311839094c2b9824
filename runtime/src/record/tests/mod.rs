//! The recorder on a clock that the tests move.

mod clocks;
mod model;

use super::{Name, Scope, Session, Site, Source};
use crate::profile::{Profile, Stats};
use crate::report::Names;
use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

/// The recorder belongs to the process, so tests take turns. Each runs on a new thread, "test".
fn alone(test: impl FnOnce() + Send) {
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    Session::with(|session| {
        session.set_paused(false);
        session.reset();
    });
    std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().name("test".into()).spawn_scoped(scope, test);
        thread.unwrap().join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
    });
}

fn site(name: &'static str, scope: Scope, labels: &'static [&'static str]) -> &'static Site {
    let (name, module, file) = (Name::Text(name), "tests", "tests.rs");
    let source = Source {
        name,
        module,
        file,
        line: 1,
        labels,
        unit: None,
        host: false,
        scope,
        word: 0,
        body: None,
    };
    Box::leak(Box::new(Site::new(source)))
}

fn profile() -> Profile {
    Session::with(|session| session.profile(0)).unwrap()
}

/// Rows by path, such as `test/outer/inner`.
fn rows() -> BTreeMap<String, Stats> {
    let profile = profile();
    let (names, rows) = (Names::new(&profile), profile.paths.iter().enumerate());
    rows.map(|(id, row)| (names.path(&profile.paths, id).join("/"), row.stats.clone())).collect()
}
