//! CUPTI, NVIDIA's tracer. It calls us on the launching thread for each launch, and later, on any
//! thread, with a buffer of records of what the device has done.

mod library;
mod records;

use super::calls::calls;
use super::driver::Driver;
use crate::device::activity::Activity;
use crate::device::queue::{UNFINISHED, poll};
use crate::os::stderr::Warnings;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

const SUCCESS: u32 = 0;
const HAS_A_SUBSCRIBER: u32 = 39;
const DRIVER_CALLS: u32 = 1;
const ON_ENTRY: u32 = 0;
const BUFFER_FOR_EACH_THREAD: u32 = 9;
/// The driver's functions that give a device work begin so. The runtime's go through them.
const LAUNCHES: [&str; 4] = ["cuLaunch", "cuGraphLaunch", "cuMemcpy", "cuMemset"];
/// Far more than the driver has functions.
const CALLBACK_IDS: u32 = 4096;
/// It holds about 300 records. A buffer comes back only when they are all complete, so a larger one
/// would leave more out of a profile that cannot wait.
const BUFFER: Layout = Layout::new::<[u64; 8192]>();

#[repr(C)]
struct CallbackData {
    site: u32,
    _names_parameters_and_context: [*const c_void; 5],
    _context_id: u32,
    _own_data: *mut u64,
    launch: u32,
}

type OnCall = extern "C" fn(*mut c_void, u32, u32, &CallbackData);
type OnRequest = extern "C" fn(&mut *mut u8, &mut usize, &mut usize);
type OnDelivery = unsafe extern "C" fn(*mut c_void, u32, *mut u8, usize, usize);

calls! {
    struct Calls -> u32;
    describe = "cuptiGetResultString"(u32, *mut *const c_char);
    subscribe = "cuptiSubscribe"(*mut *mut c_void, OnCall, *mut c_void);
    unsubscribe = "cuptiUnsubscribe"(*mut c_void);
    callback_name = "cuptiGetCallbackName"(u32, u32, *mut *const c_char);
    enable_callback = "cuptiEnableCallback"(u32, *mut c_void, u32, u32);
    set_attribute = "cuptiActivitySetAttribute"(u32, *mut usize, *mut u8);
    lend_buffers = "cuptiActivityRegisterCallbacks"(OnRequest, OnDelivery);
    enable = "cuptiActivityEnable"(u32);
    disable = "cuptiActivityDisable"(u32);
    next_record = "cuptiActivityGetNextRecord"(*mut u8, usize, *mut *const u32);
    dropped_records = "cuptiActivityGetNumDroppedRecords"(*mut c_void, u32, *mut usize);
    flush = "cuptiActivityFlushAll"(u32);
    timestamp = "cuptiGetTimestamp"(*mut u64);
}

/// CUPTI hands its buffer callbacks nothing of ours, so they find the process by this type.
pub trait Listener {
    /// Runs `work` as the profiler's own.
    fn with_cupti(work: impl FnOnce(&'static Cupti));
    /// This thread is about to give a device work, which will have this number.
    fn launch(number: u32);
    fn finished(activities: &mut dyn Iterator<Item = Activity>);
}

/// The buffers that CUPTI has.
#[derive(Default)]
struct Loans {
    /// Each one's address and number.
    open: Vec<(usize, u64)>,
    count: u64,
    /// Those before this number have been waited for in vain.
    given_up_before: u64,
}

pub struct Cupti {
    calls: Calls,
    loans: Mutex<Loans>,
    /// CUPTI's own exit handlers may have run by now.
    is_closed: AtomicBool,
    warnings: &'static Warnings,
    _library: libloading::Library,
}

impl Cupti {
    /// The error says why there is none that we can use.
    pub fn load(driver: &Driver, warnings: &'static Warnings) -> Result<Cupti, String> {
        let version = driver.major_version();
        let library = library::find(version).ok_or_else(|| {
            match library::VERSIONS.into_iter().find(|&known| known <= version) {
                Some(known) => format!(
                    "libcupti.so.{known} was not found (it comes with the CUDA toolkit: put its \
                     folder in LD_LIBRARY_PATH, or set CUDA_HOME)"
                ),
                None => format!("the driver is for CUDA {version}, which is too old"),
            }
        })?;
        let calls = Calls::find(&library).map_err(|symbol| format!("CUPTI lacks {symbol}"))?;
        let (loans, is_closed) = Default::default();
        Ok(Cupti { calls, loans, is_closed, warnings, _library: library })
    }

    /// Begins to trace. The listener must be able to find this by now.
    pub fn start<L: Listener>(&self) -> Result<(), String> {
        let (calls, mut subscriber) = (&self.calls, null_mut());
        // SAFETY: the callbacks have the types that NVIDIA documents, and the rest is plain numbers.
        unsafe {
            // It goes first, since only this call tells whether another tool is tracing.
            self.check((calls.subscribe)(&mut subscriber, on_call::<L>, null_mut()))?;
            // One buffer for all threads keeps the records near the order of their launches. Early
            // versions have only that, and refuse the call.
            (calls.set_attribute)(BUFFER_FOR_EACH_THREAD, &mut 1, &mut 0);
            let enable = || {
                for id in (0..CALLBACK_IDS).filter(|&id| self.is_a_launch(id)) {
                    self.check((calls.enable_callback)(1, subscriber, DRIVER_CALLS, id))?;
                }
                self.check((calls.lend_buffers)(on_request::<L>, on_delivery::<L>))?;
                records::KINDS.into_iter().try_for_each(|kind| self.check((calls.enable)(kind)))
            };
            enable().inspect_err(|_| {
                records::KINDS.into_iter().for_each(|kind| _ = (calls.disable)(kind));
                (calls.unsubscribe)(subscriber);
            })
        }
    }

    fn is_a_launch(&self, id: u32) -> bool {
        // SAFETY: the call gives a name that lasts, or none.
        let name = unsafe { text(|name| (self.calls.callback_name)(DRIVER_CALLS, id, name)) };
        name.is_some_and(|name| LAUNCHES.iter().any(|start| name.starts_with(start)))
    }

    fn check(&self, result: u32) -> Result<(), String> {
        match result {
            SUCCESS => Ok(()),
            HAS_A_SUBSCRIBER => Err("another tool, such as Nsight, is using CUPTI".into()),
            // SAFETY: the call gives a name that lasts, or none.
            _ => Err(match unsafe { text(|name| (self.calls.describe)(result, name)) } {
                Some(name) => format!("CUPTI reported {name}"),
                None => format!("CUPTI reported error {result}"),
            }),
        }
    }

    /// The clock of the activities.
    pub fn now_ns(&self) -> u64 {
        let mut ns = 0;
        // SAFETY: it only writes `ns`.
        unsafe { (self.calls.timestamp)(&mut ns) };
        ns
    }

    fn loans(&self) -> MutexGuard<'_, Loans> {
        self.loans.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Whether some launches have yet to be accounted for.
    pub fn is_behind(&self) -> bool {
        !self.loans().open.is_empty()
    }

    /// Takes the buffers whose work is all done, or with `patiently`, waits for all that has been
    /// launched. A launch takes its place in a buffer at once, so the work is done when the buffers
    /// are back. That way to wait asks nothing of the driver, and ends no capture.
    pub fn flush(&self, patiently: bool) {
        if self.is_closed.load(Relaxed) || !self.is_behind() {
            return;
        }
        let awaited = {
            let loans = self.loans();
            loans.given_up_before..loans.count
        };
        let is_done = || {
            // SAFETY: it only calls us back.
            let has_failed = unsafe { (self.calls.flush)(0) } != SUCCESS;
            let is_back = || self.loans().open.iter().all(|(_, number)| !awaited.contains(number));
            has_failed || !patiently || is_back()
        };
        if !poll(is_done, || true) {
            self.loans().given_up_before = awaited.end;
        }
    }

    /// The last flush, which also takes what is complete from the buffers that are not.
    pub fn close(&self) {
        const FORCED: u32 = 1;
        if !self.is_closed.swap(true, Relaxed) && self.is_behind() {
            // SAFETY: it only calls us back.
            unsafe { (self.calls.flush)(FORCED) };
        }
    }
}

/// # Safety
/// If `ask` succeeds, it has set its argument to null or to a string that lasts.
unsafe fn text(ask: impl FnOnce(*mut *const c_char) -> u32) -> Option<&'static str> {
    let mut text = null();
    // SAFETY: the caller's promise.
    (ask(&mut text) == SUCCESS && !text.is_null())
        .then(|| unsafe { CStr::from_ptr(text) })?
        .to_str()
        .ok()
}

extern "C" fn on_call<L: Listener>(_: *mut c_void, domain: u32, _: u32, data: &CallbackData) {
    if domain == DRIVER_CALLS && data.site == ON_ENTRY {
        L::launch(data.launch);
    }
}

/// The memory is not the program's allocator's, which may be annotated or be what is copying.
extern "C" fn on_request<L: Listener>(buffer: &mut *mut u8, size: &mut usize, most: &mut usize) {
    // SAFETY: the layout is not empty. CUPTI takes null for a refusal, and counts what it drops.
    (*buffer, *size, *most) = (unsafe { System.alloc(BUFFER) }, BUFFER.size(), 0);
    L::with_cupti(|cupti| {
        let Loans { open, count, .. } = &mut *cupti.loans();
        open.extend((!buffer.is_null()).then_some((buffer.addr(), *count)));
        *count += 1;
    });
}

unsafe extern "C" fn on_delivery<L: Listener>(
    context: *mut c_void,
    stream: u32,
    buffer: *mut u8,
    _: usize,
    filled: usize,
) {
    L::with_cupti(|cupti| {
        let (calls, mut record, mut dropped) = (&cupti.calls, null(), 0);
        // SAFETY: CUPTI has filled that much of the buffer with records.
        let records = std::iter::from_fn(|| unsafe {
            ((calls.next_record)(buffer, filled, &mut record) == SUCCESS)
                .then(|| records::read(record))
        });
        L::finished(&mut records.flatten().filter(|activity| {
            let has_times = 0 < activity.start_ns && activity.start_ns <= activity.end_ns;
            if !has_times {
                cupti.warnings.give(UNFINISHED);
            }
            has_times
        }));
        // SAFETY: it only writes `dropped`.
        unsafe { (calls.dropped_records)(context, stream, &mut dropped) };
        if dropped > 0 {
            cupti.warnings.give("CUPTI dropped records, so some device work is not in the report");
        }
        cupti.loans().open.retain(|&(address, _)| address != buffer.addr());
    });
    // SAFETY: it comes from `on_request`, and CUPTI is done with it.
    unsafe { System.dealloc(buffer, BUFFER) };
}
