//! What a GPU does, as NVIDIA documents it. Nothing runs: a stream just knows when it will be idle.

use std::cell::{Cell, RefCell};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

pub type Outcome = Result<(), u32>;

pub const NOT_INITIALIZED: u32 = 3;
pub const INVALID_CONTEXT: u32 = 201;
pub const INVALID_HANDLE: u32 = 400;
pub const NOT_READY: u32 = 600;
pub const LAUNCH_FAILED: u32 = 719;
pub const CAPTURE_UNSUPPORTED: u32 = 900;
pub const CAPTURE_INVALIDATED: u32 = 901;
pub const CAPTURED_EVENT: u32 = 907;

pub const GLOBAL: u32 = 0;
pub const RELAXED: u32 = 2;

/// Handles below this are the legacy and per-thread streams, and the two devices' contexts.
pub const FIRST_HANDLE: usize = 16;
const LAUNCH_COST: Duration = Duration::from_micros(3);

pub struct Capture {
    pub mode: u32,
    pub thread: std::thread::ThreadId,
    pub is_valid: bool,
}

pub struct Stream {
    pub context: usize,
    pub idle_at: Instant,
    pub capture: Option<Capture>,
}

pub struct Event {
    pub context: usize,
    pub has_timing: bool,
    pub done_at: Option<Instant>,
    /// The stream whose capture it was recorded into.
    pub captured_by: Option<usize>,
}

#[derive(Default)]
pub struct Driver {
    pub is_initialised: bool,
    /// The first three stand for no context and the two devices' legacy streams.
    pub streams: Vec<Stream>,
    pub events: Vec<Event>,
    /// When each context meets a kernel's error, which it then never gets over.
    pub fails_at: [Option<Instant>; 3],
    pub waits: u64,
}

thread_local! {
    pub static CONTEXTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
    pub static CAPTURE_MODE: Cell<u32> = const { Cell::new(GLOBAL) };
}

pub fn driver() -> MutexGuard<'static, Driver> {
    static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
        let streams = (0..3)
            .map(|context| Stream { context, idle_at: Instant::now(), capture: None })
            .collect();
        Mutex::new(Driver { streams, ..Driver::default() })
    });
    DRIVER.lock().unwrap()
}

pub fn current() -> Result<usize, u32> {
    // Unlike a real driver's, this state is gone by the time that exit handlers run.
    let context = CONTEXTS.try_with(|stack| stack.borrow().last().copied()).unwrap_or(Some(1));
    context.filter(|&context| context != 0).ok_or(INVALID_CONTEXT)
}

impl Driver {
    pub fn stream_index(&self, handle: usize) -> Result<usize, u32> {
        if handle < FIRST_HANDLE { current() } else { Ok(handle - FIRST_HANDLE) }
    }

    pub fn health(&self, context: usize) -> Outcome {
        if self.fails_at[context].is_some_and(|at| at <= Instant::now()) {
            Err(LAUNCH_FAILED)
        } else {
            Ok(())
        }
    }

    /// Ends the captures that a call conflicts with.
    pub fn conflict(&mut self, conflicts: impl Fn(usize, usize, &Capture) -> bool) -> Outcome {
        let mut outcome = Ok(());
        for (index, Stream { context, capture, .. }) in self.streams.iter_mut().enumerate() {
            if let Some(capture) =
                capture.as_mut().filter(|capture| conflicts(index, *context, capture))
            {
                (capture.is_valid, outcome) = (false, Err(CAPTURE_UNSUPPORTED));
            }
        }
        outcome
    }

    /// A call that may be unsafe during a capture is refused, as the thread's mode says.
    pub fn potentially_unsafe(&mut self) -> Outcome {
        let mode = CAPTURE_MODE.get();
        self.conflict(|_, _, capture| {
            let is_own = capture.thread == std::thread::current().id() && capture.mode != RELAXED;
            mode != RELAXED && (is_own || (mode == GLOBAL && capture.mode == GLOBAL))
        })
    }

    pub fn launch(&mut self, handle: usize, length: Duration, fails: bool) -> Outcome {
        let (began, index) = (Instant::now(), self.stream_index(handle)?);
        self.health(self.streams[index].context)?;
        while began.elapsed() < LAUNCH_COST {}
        let stream = &mut self.streams[index];
        if stream.capture.is_none() {
            stream.idle_at = stream.idle_at.max(Instant::now()) + length;
            self.fails_at[stream.context] =
                self.fails_at[stream.context].or(fails.then_some(stream.idle_at));
        }
        Ok(())
    }
}

/// Blocks the caller, and not the driver.
pub fn wait(context: usize, until: Instant) -> Outcome {
    driver().waits += 1;
    std::thread::sleep(
        until.saturating_duration_since(Instant::now() + Duration::from_micros(200)),
    );
    while Instant::now() < until {}
    driver().health(context)
}
