//! A process and the children that it forks. Each child that opens a region has a profile of its
//! own. They share one page, through which the first process learns of those that left none.

use crate::shared::Link;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};

struct Shared {
    /// The process whose files have the names that were asked for.
    plain_names: AtomicU32,
    /// The children that have opened a region and have not saved. A free place has 0.
    unsaved: [AtomicU32; 1023],
}

pub struct Family {
    /// The process that loaded the profiler, or the parent of a worker that did.
    first: AtomicU32,
    has_written: AtomicBool,
    shared: Link<Shared>,
}

#[cfg(unix)]
fn has_ended(process: u32) -> bool {
    let options = libc::WEXITED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: signal 0 only asks, and with `WNOWAIT` the child is left for the program to wait for.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        libc::kill(process as _, 0) != 0
            || (libc::waitid(libc::P_PID, process as _, &mut info, options) == 0
                && info.si_pid() != 0)
    }
}

#[cfg(not(unix))]
fn has_ended(_process: u32) -> bool {
    false
}

impl Family {
    pub const fn new() -> Self {
        Family {
            first: AtomicU32::new(0),
            has_written: AtomicBool::new(false),
            shared: Link::new(),
        }
    }

    pub fn found(&self) {
        self.first.store(std::process::id(), SeqCst);
        // The workers of a pool may each load the library, and must not share one file.
        #[cfg(target_os = "linux")]
        if crate::os::tasks::is_a_worker() {
            self.first.store(std::os::unix::process::parent_id(), SeqCst);
        }
        #[cfg(unix)]
        if let Some(page) = crate::os::pages::map_shared(size_of::<Shared>()) {
            // SAFETY: the page is never unmapped, and zeros are valid atomics.
            self.shared.set(unsafe { page.cast().as_ref() });
        }
    }

    pub fn is_child(&self) -> bool {
        ![0, std::process::id()].contains(&self.first.load(SeqCst))
    }

    fn exchange_place(&self, from: u32, to: u32) {
        let mut places = self.shared.get().into_iter().flat_map(|shared| &shared.unsaved);
        places.any(|place| place.compare_exchange(from, to, SeqCst, SeqCst).is_ok());
    }

    /// This process has begun to record.
    pub fn join(&self) {
        self.has_written.store(false, SeqCst);
        match self.is_child() {
            true => self.exchange_place(0, std::process::id()),
            false => {
                _ = self
                    .shared
                    .get()
                    .inspect(|shared| shared.plain_names.store(std::process::id(), SeqCst))
            }
        }
    }

    /// This process is about to write its profile. If it has become a daemon before anything was
    /// recorded, it is all that is left of the program, and takes the plain names.
    pub fn note_writing(&self) {
        if !self.has_written.swap(true, SeqCst) && self.is_child() {
            self.exchange_place(std::process::id(), 0);
            #[cfg(unix)]
            if let Some(shared) = self.shared.get()
                && let first = self.first.load(SeqCst)
                && has_ended(first)
            {
                _ = shared.plain_names.compare_exchange(0, std::process::id(), SeqCst, SeqCst);
            }
        }
    }

    pub fn has_plain_names(&self) -> bool {
        !self.is_child()
            || self
                .shared
                .get()
                .is_some_and(|shared| shared.plain_names.load(SeqCst) == std::process::id())
    }

    /// How many children have opened regions and then ended without saving. Each is counted once.
    pub fn take_lost_children(&self) -> usize {
        let places = self.shared.get().into_iter().flat_map(|shared| &shared.unsaved);
        let is_lost = |child| (child != 0 && has_ended(child)).then_some(0);
        places.filter(|place| place.try_update(SeqCst, SeqCst, is_lost).is_ok()).count()
    }
}
