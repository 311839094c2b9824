//! The process's devices: which queues are watched, and what a region's boundary does with them.

use super::markers::{Markers, Payer};
use super::queue::{Queue, ThreadId};
#[cfg(feature = "cuda")]
use super::{
    cuda::{Contexts, Driver},
    nvtx::Tool,
};
use crate::os::stderr::Warnings;
use crate::settings::DeviceMode;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

/// Past this many, queues that only we still hold are let go.
const MANY_QUEUES: usize = 64;
/// CUDA's launches take microseconds of host time.
const SHORTEST_LAUNCH_NS: u32 = 700;

#[derive(Clone)]
struct Watch {
    by: ThreadId,
    queue: Arc<dyn Queue>,
    /// A wait gave up on the queue, so it is timed with events from then on.
    is_held_up: Arc<AtomicBool>,
}

pub struct Devices {
    is_active: AtomicBool,
    mode: OnceLock<DeviceMode>,
    watches: RwLock<Vec<Watch>>,
    shortest_launch_ns: AtomicU32,
    has_given_up: AtomicBool,
    /// Whether there has been anything to wait for or to time.
    is_used: AtomicBool,
    pub warnings: Warnings,
    #[cfg(feature = "cuda")]
    pub cuda: OnceLock<Driver>,
    #[cfg(feature = "cuda")]
    pub contexts: Contexts,
    #[cfg(feature = "cuda")]
    pub nvtx: OnceLock<Tool>,
}

impl Devices {
    pub const fn new() -> Self {
        Devices {
            is_active: AtomicBool::new(false),
            mode: OnceLock::new(),
            watches: RwLock::new(Vec::new()),
            shortest_launch_ns: AtomicU32::new(SHORTEST_LAUNCH_NS),
            has_given_up: AtomicBool::new(false),
            is_used: AtomicBool::new(false),
            warnings: Warnings::new(),
            #[cfg(feature = "cuda")]
            cuda: OnceLock::new(),
            #[cfg(feature = "cuda")]
            contexts: Contexts::new(),
            #[cfg(feature = "cuda")]
            nvtx: OnceLock::new(),
        }
    }

    pub fn start(&'static self, mode: DeviceMode) {
        self.mode.get_or_init(|| mode);
        #[cfg(feature = "cuda")]
        {
            let has_tool = Tool::attach().is_some_and(|tool| self.nvtx.set(tool).is_ok());
            let driver = (mode != DeviceMode::Off).then(|| Driver::load(&self.warnings)).flatten();
            let has_driver = driver.is_some_and(|driver| self.cuda.set(driver).is_ok());
            self.is_active.fetch_or(has_tool || (has_driver && mode == DeviceMode::Sync), Relaxed);
        }
    }

    #[cfg(unix)]
    pub fn stop(&self) {
        self.is_active.store(false, Relaxed);
        self.is_used.store(false, Relaxed);
    }

    fn mode(&self) -> DeviceMode {
        self.mode.get().copied().unwrap_or(DeviceMode::Off)
    }

    /// Whether regions have anything to do at their ends.
    #[inline(always)]
    pub fn is_active(&self) -> bool {
        cfg!(any(feature = "cuda", feature = "opencl")) && self.is_active.load(Relaxed)
    }

    /// No launch fits in a shorter gap between two boundaries.
    pub fn shortest_launch_ns(&self) -> u32 {
        self.shortest_launch_ns.load(Relaxed)
    }

    pub fn watch(&self, queue: Arc<dyn Queue>, by: ThreadId) {
        self.shortest_launch_ns.fetch_min(queue.shortest_launch_ns(), Relaxed);
        let mut all = self.watches.write().unwrap_or_else(PoisonError::into_inner);
        if all.len() >= MANY_QUEUES {
            all.retain(|watch| !watch.queue.is_abandoned());
        }
        let known = || all.iter().filter(|watch| watch.queue.id() == queue.id());
        if self.mode() != DeviceMode::Off && known().all(|watch| watch.by != by) {
            let known = known().next().map(|watch| Watch { by, ..watch.clone() });
            all.push(known.unwrap_or_else(|| Watch { by, queue, is_held_up: Arc::default() }));
            self.is_active.store(true, Relaxed);
        }
    }

    /// For all threads, so that the program may destroy the queue.
    pub fn unwatch(&self, queue: &dyn Queue) {
        self.remove(|watch| watch.queue.id() == queue.id());
    }

    pub fn end_thread<T: Payer>(&self, thread: ThreadId, markers: &mut Markers<T>) {
        self.remove(|watch| watch.by == thread);
        markers.interrupt();
        #[cfg(feature = "cuda")]
        self.contexts.forget(thread);
    }

    fn remove(&self, is_over: impl Fn(&Watch) -> bool) {
        let mut all = self.watches.write().unwrap_or_else(PoisonError::into_inner);
        let over: Vec<Watch> = all.extract_if(.., |watch| is_over(watch)).collect();
        let is_left =
            |gone: &&Watch| all.iter().all(|watch| !Arc::ptr_eq(&watch.queue, &gone.queue));
        over.iter().filter(is_left).for_each(|watch| watch.queue.retire());
    }

    /// A region begins or ends on this thread, and may have been preceded by a launch. Waits for
    /// that work, or has `markers` find its time for `payer` later.
    pub fn boundary<T: Payer>(
        &self,
        thread: ThreadId,
        markers: &mut Markers<T>,
        payer: Option<T>,
        host_ns: f64,
    ) {
        let all = self.watches.read().unwrap_or_else(PoisonError::into_inner).clone();
        // A thread that has named its queues is not held up by other threads' queues.
        let has_its_own = all.iter().any(|watch| watch.by == thread);
        let mut meant: Vec<Watch> = Vec::new();
        for watch in &all {
            let is_meant =
                if has_its_own { watch.by == thread } else { !watch.queue.is_elsewhere() };
            if is_meant && !meant.iter().any(|known| Arc::ptr_eq(&known.queue, &watch.queue)) {
                self.is_used.store(true, Relaxed);
                meant.push(watch.clone());
            }
        }
        let has_any = !meant.is_empty();
        meant.retain(|watch| !watch.queue.is_capturing());
        let are_all_capturing = has_any && meant.is_empty();
        if self.mode() == DeviceMode::Sync {
            meant.retain(|watch| !self.wait(watch));
            #[cfg(feature = "cuda")]
            if let Some(driver) = self.cuda.get() {
                let is_alone = !has_its_own || all.iter().all(|watch| watch.by == thread);
                let places: Vec<_> = all.iter().filter_map(|watch| watch.queue.place()).collect();
                let has_context = self.contexts.visit(driver, thread, is_alone.then_some(&places));
                self.is_used.fetch_or(has_context, Relaxed);
            }
        }
        if are_all_capturing {
            return markers.skip(payer);
        }
        markers.mark(meant.into_iter().map(|watch| watch.queue), payer, host_ns);
    }

    /// Returns false if the queue has not finished.
    fn wait(&self, watch: &Watch) -> bool {
        if watch.is_held_up.load(Relaxed) {
            return false;
        }
        let is_idle = watch.queue.wait();
        if !is_idle {
            watch.is_held_up.store(true, Relaxed);
            self.has_given_up.store(true, Relaxed);
            self.warnings.give(
                "a watched queue did not finish, and may be waiting for the program; it is timed \
                 with events from here on, as under PROFILED_DEVICE=events",
            );
        }
        is_idle
    }

    /// How device work was timed, for the report's header.
    pub fn description(&self) -> Option<String> {
        let how = match self.mode() {
            DeviceMode::Sync if self.has_given_up.load(Relaxed) => "sync, then events",
            DeviceMode::Sync => "sync",
            _ => "events",
        };
        match self.mode() {
            DeviceMode::Off if cfg!(any(feature = "cuda", feature = "opencl")) => {
                Some("device: off".into())
            }
            _ => self.is_used.load(Relaxed).then(|| format!("device: {how}")),
        }
    }

    /// At the end of the run, says why no device was timed.
    pub fn explain_if_unused(&self) {
        #[cfg(feature = "cuda")]
        if self.contexts.has_lost_a_capture() {
            self.warnings.give(
                "the end of a graph capture was not seen, so only watched streams were waited for \
                 after it began; put #[profiled] on the function that ends it",
            );
        }
        #[cfg(feature = "cuda")]
        let has_driver = Some(self.cuda.get().is_some());
        #[cfg(not(feature = "cuda"))]
        let has_driver = None;
        match (self.mode(), has_driver) {
        // A missing driver has had its line.
        _ if self.is_used.load(Relaxed) || has_driver == Some(false) => {}
        (DeviceMode::Events, _) => self.warnings.give(
            "PROFILED_DEVICE=events, but no stream or queue is watched: call cuda::watch or opencl::watch",
        ),
        (DeviceMode::Sync, Some(_)) => {
            self.warnings.give("no CUDA device was in use, so all times are host times")
        }
        _ => {}
    }
    }
}
