//! What a GPU does, as NVIDIA documents it. Nothing runs: a stream just knows when it will be idle.

use std::cell::{Cell, RefCell};
use std::sync::{LazyLock, Mutex, MutexGuard};
use std::thread::ThreadId;
use std::time::{Duration, Instant};

pub type Outcome = Result<(), u32>;

pub const NOT_INITIALIZED: u32 = 3;
pub const DEINITIALIZED: u32 = 4;
pub const INVALID_CONTEXT: u32 = 201;
pub const INVALID_HANDLE: u32 = 400;
pub const NOT_READY: u32 = 600;
pub const LAUNCH_FAILED: u32 = 719;
pub const CAPTURE_UNSUPPORTED: u32 = 900;
pub const CAPTURE_INVALIDATED: u32 = 901;
pub const NOT_PERMITTED: u32 = 800;
pub const CAPTURE_IMPLICIT: u32 = 906;
pub const CAPTURED_EVENT: u32 = 907;

pub const GLOBAL: u32 = 0;
pub const RELAXED: u32 = 2;
pub const NON_BLOCKING: u32 = 1;
const PER_THREAD: usize = 2;

/// Handles below this are the legacy and per-thread streams, and the two devices' contexts.
pub const FIRST_HANDLE: usize = 16;
const LAUNCH_COST: Duration = Duration::from_micros(3);

pub struct Capture {
    pub id: u64,
    pub mode: u32,
    pub thread: ThreadId,
    pub is_valid: bool,
}

pub struct Stream {
    pub context: usize,
    pub idle_at: Instant,
    pub capture: Option<Capture>,
    pub flags: u32,
    pub is_destroyed: bool,
    /// Whose default stream it is, if it is a thread's.
    pub thread: Option<ThreadId>,
}

impl Stream {
    pub fn new(context: usize, flags: u32) -> Self {
        Stream {
            context,
            idle_at: Instant::now(),
            capture: None,
            flags,
            is_destroyed: false,
            thread: None,
        }
    }
}

pub struct Event {
    pub context: usize,
    pub has_timing: bool,
    pub done_at: Option<Instant>,
    /// The capture that it was recorded into.
    pub captured_by: Option<u64>,
    pub is_destroyed: bool,
}

#[derive(Default)]
pub struct Driver {
    pub is_initialised: bool,
    pub has_shut_down: bool,
    /// How often each context is retained.
    pub retained: [u32; 3],
    pub captures: u64,
    /// How many calls host functions have made, which they must not.
    pub forbidden_calls: u64,
    /// The first three stand for no context and the two devices' legacy streams.
    pub streams: Vec<Stream>,
    pub events: Vec<Event>,
    /// When each context meets a kernel's error, which it then never gets over.
    pub fails_at: [Option<Instant>; 3],
    pub waits: u64,
}

thread_local! {
    pub static CONTEXTS: RefCell<Vec<usize>> = const { RefCell::new(Vec::new()) };
    pub static IS_IN_A_HOST_FUNCTION: Cell<bool> = const { Cell::new(false) };
    pub static CAPTURE_MODE: Cell<u32> = const { Cell::new(GLOBAL) };
}

pub fn driver() -> MutexGuard<'static, Driver> {
    static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
        let streams = (0..3).map(|context| Stream::new(context, 0)).collect();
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
    /// Each call begins with this.
    pub fn admit(&mut self) -> Outcome {
        self.forbidden_calls += u64::from(IS_IN_A_HOST_FUNCTION.get());
        match () {
            () if self.has_shut_down => Err(DEINITIALIZED),
            () if IS_IN_A_HOST_FUNCTION.get() => Err(NOT_PERMITTED),
            () => Ok(()),
        }
    }

    pub fn stream_index(&mut self, handle: usize) -> Result<usize, u32> {
        match handle {
            PER_THREAD => {
                let (context, thread) = (current()?, Some(std::thread::current().id()));
                let known = self
                    .streams
                    .iter()
                    .position(|own| (own.context, own.thread) == (context, thread));
                Ok(known.unwrap_or_else(|| {
                    self.streams.push(Stream { thread, ..Stream::new(context, 0) });
                    self.streams.len() - 1
                }))
            }
            ..FIRST_HANDLE => current(),
            _ => Some(handle - FIRST_HANDLE)
                .filter(|&index| !self.streams[index].is_destroyed)
                .ok_or(INVALID_HANDLE),
        }
    }

    pub fn event(&mut self, handle: usize) -> Result<&mut Event, u32> {
        self.events
            .get_mut(handle.wrapping_sub(FIRST_HANDLE))
            .filter(|event| !event.is_destroyed)
            .ok_or(INVALID_HANDLE)
    }

    /// The streams that work in this one waits for besides: the legacy stream and the blocking ones
    /// wait for each other.
    pub fn joined(&self, index: usize) -> Vec<usize> {
        let context = self.streams[index].context;
        let is_blocking = |&other: &usize| {
            self.streams[other].context == context && self.streams[other].flags & NON_BLOCKING == 0
        };
        match index == context {
            true => (0..self.streams.len()).filter(is_blocking).collect(),
            false => is_blocking(&index).then_some(context).into_iter().collect(),
        }
    }

    /// The stream is about to be given work or to be waited for. Returns its index.
    pub fn use_stream(&mut self, handle: usize) -> Result<usize, u32> {
        let index = self.stream_index(handle)?;
        let joined = self.joined(index);
        self.conflict(|stream, _, _| joined.contains(&stream)).or(Err(CAPTURE_IMPLICIT))?;
        let latest = joined.iter().chain([&index]).map(|&other| self.streams[other].idle_at).max();
        self.streams[index].idle_at = latest.unwrap().max(Instant::now());
        Ok(index)
    }

    /// Its context and its end. To ask about a captured event ends the capture.
    pub fn ask_about(&mut self, handle: usize) -> Result<(usize, Instant), u32> {
        let &mut Event { context, done_at, captured_by, .. } = self.event(handle)?;
        _ = self.conflict(|_, _, capture| Some(capture.id) == captured_by);
        captured_by.map_or(Ok(()), |_| Err(CAPTURED_EVENT))?;
        self.potentially_unsafe().and(self.health(context))?;
        Ok((context, done_at.unwrap_or_else(Instant::now)))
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
        let (began, index) = (Instant::now(), self.use_stream(handle)?);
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
