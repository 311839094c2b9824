//! Each test has a recorder and clocks of its own, so its result depends on no other test.

use crate::profile::{Profile, Stats};
use crate::readout::History;
use crate::region::{self, Busy, Guard, OwnLane, Recorder};
use crate::report::Names;
use crate::site::{Name, Scope, Site, Source};
use crate::timing::Machine;
use crate::tree::key;
use crate::values::Value;
use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard};

pub const TICK_NS: u64 = 4_000_000;

#[derive(Clone, Copy)]
pub struct Rig {
    pub recorder: &'static Recorder,
    pub clocks: &'static Machine,
    history: &'static Mutex<History>,
}

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// A thread keeps the lane that it first takes, so the test runs on a new one, named "test".
pub fn on_rig<T: Send>(test: impl FnOnce(Rig) -> T + Send) -> T {
    // SAFETY: it is empty when it is all zeros. It would not fit on the stack.
    let known_paths = unsafe { Box::new_zeroed().assume_init() };
    let recorder = leak(Recorder::new(Box::leak(known_paths)));
    recorder.clock.machine.configure(TICK_NS, 0);
    recorder.clock.start();
    let rig = Rig {
        recorder,
        clocks: &recorder.clock.machine,
        history: leak(Mutex::new(History::new(recorder))),
    };
    std::thread::scope(|scope| {
        let thread =
            std::thread::Builder::new().name("test".into()).spawn_scoped(scope, move || test(rig));
        thread.unwrap().join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

pub fn site(name: &'static str, scope: Scope, labels: &'static [&'static str]) -> &'static Site {
    let (name, module, file) = (Name::Text(name), "tests", "tests.rs");
    leak(Site::new(Source {
        name,
        module,
        file,
        line: 1,
        labels,
        unit: None,
        host: false,
        scope,
        is_extern: false,
        declares_work: true,
    }))
}

pub fn block(name: &'static str) -> &'static Site {
    site(name, Scope::Block, &[])
}

impl Rig {
    pub fn with_lane<T>(self, work: impl FnOnce(&'static OwnLane) -> T) -> T {
        let mut busy = Busy::new().unwrap();
        work(region::attach(&mut busy, self.recorder))
    }

    #[inline]
    pub fn enter(self, site: &'static Site, labels: &[Value]) -> Guard {
        let known = Guard::at_first_try(site, key(labels), labels)
            .or_else(|| Guard::by_search(site, key(labels), labels));
        known.unwrap_or_else(|| self.with_lane(|lane| region::open_first(lane, site, labels)))
    }

    /// One call that takes `ns`.
    #[inline]
    pub fn call(self, site: &'static Site, ns: u64) {
        let _region = self.enter(site, &[]);
        self.clocks.advance(ns);
    }

    pub fn history(self) -> MutexGuard<'static, History> {
        self.history.lock().unwrap()
    }

    pub fn profile(self) -> Profile {
        self.history().draft(Default::default()).profile
    }

    /// Rows by path, such as `test/outer/inner`.
    pub fn rows(self) -> BTreeMap<String, Stats> {
        let profile = self.profile();
        let (names, rows) = (Names::new(&profile), profile.paths.iter().enumerate());
        rows.map(|(id, row)| (names.path(&profile.paths, id).join("/"), row.stats.clone()))
            .collect()
    }
}
