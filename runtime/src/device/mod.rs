//! Makes device work count for the region that queued it. CUDA and OpenCL stand behind [`Queue`];
//! when to wait and what to charge is decided here and in `timer`, for both.

#![cfg_attr(not(any(feature = "cuda", feature = "opencl")), allow(dead_code))]

#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(feature = "cuda")]
pub mod nvtx;
#[cfg(feature = "opencl")]
pub mod opencl;
mod timer;

pub use timer::{Account, Timer};

use crate::settings::DeviceMode;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};
use std::thread;
use std::time::{Duration, Instant};

/// How long we wait for a queue that the program itself may be holding up, and how often we extend
/// that if it seems to be at work.
const PATIENCE: Duration = Duration::from_secs(3);
const EXTENSIONS: usize = 40;
/// Past this many, queues that only we still hold are let go.
const MANY_QUEUES: usize = 64;

/// An event in a queue.
#[derive(Clone, Copy)]
pub struct Marker(usize);

/// A CUDA stream or an OpenCL queue. A call that fails says why through [`say`].
pub trait Queue: Send + Sync {
    /// The least host time that a launch takes, if that is less than CUDA's.
    fn shortest_launch_ns(&self) -> u32 {
        u32::MAX
    }
    /// Equal for two handles to one queue.
    fn id(&self) -> (usize, usize);
    fn is_abandoned(&self) -> bool;
    /// Whether it is part of the thread's current context; `None` if there is no such thing.
    fn is_current(&self) -> Option<bool>;
    /// Whether work is being recorded into a graph, which any call of ours would ruin.
    fn is_capturing(&self) -> bool;
    /// Returns false if it gave up.
    fn wait(&self) -> bool;
    /// `None` if the queue cannot tell the time.
    fn mark(&self) -> Option<Marker>;
    /// A marker that has failed counts as done.
    fn is_done(&self, marker: Marker) -> bool;
    fn ns_between(&self, earlier: Marker, later: Marker) -> Option<f64>;
    fn recycle(&self, marker: Marker);
}

struct Watched {
    queue: Box<dyn Queue>,
    /// A wait gave up on it, so it is timed with events from then on.
    is_held_up: AtomicBool,
}

/// Who watched a queue.
pub type Watcher = usize;

/// Shows the user a line, once.
type Say = fn(&str);

static SETUP: OnceLock<(DeviceMode, Say)> = OnceLock::new();
static WATCHED: RwLock<Vec<(Watcher, Arc<Watched>)>> = RwLock::new(Vec::new());
static GAVE_UP: AtomicBool = AtomicBool::new(false);
static ACTIVE: AtomicBool = AtomicBool::new(false);
/// Whether there has been anything to wait for or to time.
static USED: AtomicBool = AtomicBool::new(false);

pub fn start(mode: DeviceMode, say: Say) {
    SETUP.get_or_init(|| (mode, say));
    #[cfg(feature = "cuda")]
    ACTIVE.fetch_or(
        nvtx::attach() | (mode != DeviceMode::Off && cuda::load() && mode == DeviceMode::Sync),
        Relaxed,
    );
}

fn mode() -> DeviceMode {
    SETUP.get().map_or(DeviceMode::Off, |&(mode, _)| mode)
}

fn say(line: &str) {
    SETUP.get().inspect(|(_, say)| say(line));
}

/// Whether regions have anything to do at their ends.
#[inline(always)]
pub fn is_active() -> bool {
    cfg!(any(feature = "cuda", feature = "opencl")) && ACTIVE.load(Relaxed)
}

pub fn watch(queue: Box<dyn Queue>, watcher: Watcher) {
    let mut all = WATCHED.write().unwrap_or_else(PoisonError::into_inner);
    if all.len() >= MANY_QUEUES {
        all.retain(|(_, watched)| !watched.queue.is_abandoned());
    }
    let known = || all.iter().filter(|(_, watched)| watched.queue.id() == queue.id());
    if mode() != DeviceMode::Off && known().all(|(by, _)| *by != watcher) {
        let known = known().next().map(|(_, watched)| watched.clone());
        all.push((
            watcher,
            known.unwrap_or_else(|| Arc::new(Watched { queue, is_held_up: false.into() })),
        ));
        ACTIVE.store(true, Relaxed);
    }
}

/// A region begins or ends on this thread, and may have been preceded by a launch. Waits for that
/// work, or has `timer` charge it to `owner` later.
pub fn boundary<T: Account>(
    watcher: Watcher,
    timer: &mut Timer<T>,
    owner: Option<T>,
    host_ns: f64,
) {
    let all = WATCHED.read().unwrap_or_else(PoisonError::into_inner).clone();
    if all.iter().any(|(_, watched)| watched.queue.is_capturing()) {
        return timer.skip(owner);
    }
    // A thread that has named its queues is not held up by other threads' queues.
    let has_its_own = all.iter().any(|(by, _)| *by == watcher);
    let is_alone = !has_its_own || all.iter().all(|(by, _)| *by == watcher);
    let mut queues: Vec<Arc<Watched>> = Vec::new();
    for (by, watched) in all {
        let is_meant =
            if has_its_own { by == watcher } else { watched.queue.is_current() != Some(false) };
        if is_meant && !queues.iter().any(|known| Arc::ptr_eq(known, &watched)) {
            USED.store(true, Relaxed);
            queues.push(watched);
        }
    }
    if mode() == DeviceMode::Sync {
        #[cfg(feature = "cuda")]
        USED.fetch_or(is_alone && cuda::wait_for_current_context(), Relaxed);
        let is_covered = |watched: &Watched| is_alone && watched.queue.is_current() == Some(true);
        queues.retain(|watched| !is_covered(watched) && !watched.wait());
    }
    timer.mark(&queues, owner, host_ns);
}

impl Watched {
    fn wait(&self) -> bool {
        if self.is_held_up.load(Relaxed) {
            return false;
        }
        let is_idle = self.queue.wait();
        if !is_idle {
            self.is_held_up.store(true, Relaxed);
            GAVE_UP.store(true, Relaxed);
            say("a watched queue did not finish, and may be waiting for the program; it is timed \
                 with events from here on, as under PROFILED_DEVICE=events");
        }
        is_idle
    }
}

/// Returns false if `is_done` was still false when our patience ran out. A device is at work if it
/// says so, or if it is this processor and the process is busy.
fn poll(mut is_done: impl FnMut() -> bool, is_under_way: impl Fn() -> bool) -> bool {
    for _ in 0..EXTENSIONS {
        let before = crate::clock::process_ns();
        if poll_for_a_while(&mut is_done) {
            return true;
        }
        let is_busy =
            crate::clock::process_ns().saturating_sub(before) > PATIENCE.as_nanos() as u64 / 4;
        if !is_busy && !is_under_way() {
            break;
        }
    }
    false
}

fn poll_for_a_while(mut is_done: impl FnMut() -> bool) -> bool {
    let began = Instant::now();
    while !is_done() {
        match began.elapsed() {
            waited if waited > PATIENCE => return false,
            // A sleep takes this long at least, and the device may be this very processor.
            waited if waited < Duration::from_micros(100) => thread::yield_now(),
            waited => thread::sleep(waited / 200),
        }
    }
    true
}

/// How device work was timed, for the report's header.
pub fn description() -> Option<String> {
    let how = match mode() {
        DeviceMode::Sync if GAVE_UP.load(Relaxed) => "sync, then events",
        DeviceMode::Sync => "sync",
        _ => "events",
    };
    match mode() {
        DeviceMode::Off if cfg!(any(feature = "cuda", feature = "opencl")) => {
            Some("device: off".into())
        }
        _ => USED.load(Relaxed).then(|| format!("device: {how}")),
    }
}

/// At the end of the run, says why no device was timed.
pub fn explain_if_unused() {
    #[cfg(feature = "cuda")]
    let has_driver = Some(cuda::is_loaded());
    #[cfg(not(feature = "cuda"))]
    let has_driver = None;
    match (mode(), has_driver) {
        // A missing driver has had its line.
        _ if USED.load(Relaxed) || has_driver == Some(false) => {}
        (DeviceMode::Events, _) => say(
            "PROFILED_DEVICE=events, but no stream or queue is watched: call cuda::watch or opencl::watch",
        ),
        (DeviceMode::Sync, Some(_)) => {
            say("no CUDA device was in use, so all times are host times")
        }
        _ => {}
    }
}
