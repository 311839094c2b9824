//! Waits for the work that is in no watched stream.
//!
//! A wait for a whole context ends each graph capture in it, and another thread may begin one at any
//! moment. So where a watched stream could be captured, only the legacy stream is waited for.

use super::driver::{Context, Driver};
use crate::device::queue::{Place, ThreadId};
use std::ptr::null_mut;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Mutex, PoisonError, RwLock};

pub struct Contexts {
    /// Each context that has been current at a boundary of a thread that is still there.
    claims: Mutex<Vec<(Context, ThreadId)>>,
    /// The captures whose beginning the attribute has seen, and not yet their end.
    captures: AtomicUsize,
    /// It is read during a wait, so that a capture does not begin just as one does.
    waiting: RwLock<()>,
    has_passed_over: AtomicBool,
}

impl Contexts {
    pub const fn new() -> Self {
        Contexts {
            claims: Mutex::new(Vec::new()),
            captures: AtomicUsize::new(0),
            waiting: RwLock::new(()),
            has_passed_over: AtomicBool::new(false),
        }
    }

    pub fn begin_capture(&self) {
        self.captures.fetch_add(1, SeqCst);
        drop(self.waiting.write());
    }

    pub fn end_captures(&self, count: usize) {
        self.captures.update(SeqCst, SeqCst, |open| open.saturating_sub(count));
    }

    /// Whether waits have been left out for a capture that never seemed to end.
    pub fn has_lost_a_capture(&self) -> bool {
        self.captures.load(SeqCst) > 0 && self.has_passed_over.load(SeqCst)
    }

    pub fn forget(&self, thread: ThreadId) {
        self.claims
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|claim| claim.1 != thread);
    }

    /// Notes the thread's context, and returns whether it has one. With `watched`, which has the
    /// places of all watched streams, it also waits. A launch may have gone to another device since
    /// the last boundary, so that covers each one in use that no other thread has claimed.
    pub fn visit(&self, driver: &Driver, thread: ThreadId, watched: Option<&[Place]>) -> bool {
        let Some(current) = driver.current_context() else { return false };
        let claims = || self.claims.lock().unwrap_or_else(PoisonError::into_inner);
        if !claims().contains(&(current, thread)) {
            claims().push((current, thread));
        }
        let Some(watched) = watched else { return true };
        let _waiting = self.waiting.read();
        if self.captures.load(SeqCst) > 0 {
            self.has_passed_over.store(true, SeqCst);
            return true;
        }
        wait(driver, current, watched);
        each_primary_in_use(driver, |context| {
            let is_ours = {
                let claims = claims();
                claims.contains(&(context, thread)) || claims.iter().all(|claim| claim.0 != context)
            };
            if context != current && is_ours {
                wait(driver, context, watched);
            }
        });
        true
    }
}

fn wait(driver: &Driver, context: Context, watched: &[Place]) {
    let mut at_risk =
        watched.iter().filter(|place| place.context == context && place.can_capture).peekable();
    // SAFETY: the calls take no handle but the legacy stream's, which is always valid.
    let result = unsafe {
        if at_risk.peek().is_none() {
            driver.within(context, |calls| (calls.wait_for_context)())
        } else if at_risk.all(|place| !place.joins_the_legacy_stream) {
            driver.within(context, |calls| (calls.wait_for_stream)(null_mut()))
        } else {
            return;
        }
    };
    driver.succeeded(result);
}

/// A device that the program has not started is left asleep. With only one, the current context is all.
fn each_primary_in_use(driver: &Driver, mut visit: impl FnMut(Context)) {
    let (calls, mut count) = (&driver.calls, 0);
    // SAFETY: the calls write only their answers, and each context is retained while it is visited.
    unsafe {
        (calls.device_count)(&mut count);
        for ordinal in (0..count).filter(|_| count > 1) {
            let (mut device, mut is_active, mut context) = (0, 0, null_mut());
            (calls.device)(&mut device, ordinal);
            (calls.primary_state)(device, &mut 0, &mut is_active);
            if is_active != 0 && driver.succeeded((calls.retain_primary)(&mut context, device)) {
                visit(context as Context);
                (calls.release_primary)(device);
            }
        }
    }
}
