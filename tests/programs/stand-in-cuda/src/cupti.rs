//! A stand-in for CUPTI 13, for which the library has a second name. A launch takes its place in a
//! buffer at once, and a buffer goes back when all its work is done, on a thread of ours if it is full.
//! `STAND_IN_HAS_A_TOOL` makes it taken.

use std::ffi::{CStr, c_char};
use std::sync::{LazyLock, Mutex, MutexGuard, Once};
use std::time::{Duration, Instant};

pub const KERNEL: u32 = 10;
pub const COPY: u32 = 1;
pub const FILL: u32 = 2;
const RECORD_SIZE: usize = 216;
const DRIVER_CALLS: u32 = 1;
const NAMES: [(u32, &CStr); 6] = [
    (17, c"cuCtxSynchronize"),
    (216, c"cuMemsetD8Async"),
    (277, c"cuMemcpyHtoDAsync_v2"),
    (279, c"cuMemcpyDtoHAsync_v2"),
    (307, c"cuLaunchKernel"),
    (514, c"cuGraphLaunch"),
];

/// What a stream is given to do.
#[derive(Clone, Copy)]
pub struct Work {
    pub kind: u32,
    pub name: &'static CStr,
    pub direction: u8,
    pub bytes: u64,
    pub length: Duration,
    pub fails: bool,
}

pub struct Record {
    pub work: Work,
    pub launch: u32,
    pub device: u32,
    pub stream: u32,
    pub start: Instant,
}

struct Buffer {
    address: usize,
    size: usize,
    records: Vec<Record>,
}

type OnCall = extern "C" fn(usize, u32, u32, &[u32; 18]);
type OnRequest = extern "C" fn(&mut usize, &mut usize, &mut usize);
type OnDelivery = extern "C" fn(usize, u32, usize, usize, usize);

#[derive(Default)]
struct Tracer {
    on_call: Option<OnCall>,
    lender: Option<(OnRequest, OnDelivery)>,
    callbacks: Vec<u32>,
    kinds: Vec<u32>,
    calls: u32,
    buffers: Vec<Buffer>,
}

fn tracer() -> MutexGuard<'static, Tracer> {
    static TRACER: LazyLock<Mutex<Tracer>> = LazyLock::new(Mutex::default);
    TRACER.lock().unwrap()
}

/// As large as a real one, which a float cannot hold.
fn timestamp(at: Instant) -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    1_800_000_000_000_000_000 + at.saturating_duration_since(*ORIGIN).as_nanos() as u64
}

/// A call of the driver begins. Returns its number.
pub fn call(name: &CStr) -> u32 {
    let id = NAMES.iter().find(|known| known.1 == name).unwrap().0;
    let mut tracer = tracer();
    tracer.calls += 1;
    let (number, on_call) =
        (tracer.calls, tracer.on_call.filter(|_| tracer.callbacks.contains(&id)));
    drop(tracer);
    for is_exit in [0, 1] {
        let mut data = [0; 18];
        (data[0], data[16]) = (is_exit, number);
        on_call.inspect(|on_call| on_call(0, DRIVER_CALLS, id, &data));
    }
    number
}

pub fn add(record: Record) {
    let mut tracer = tracer();
    let Some((request, _)) = tracer.lender.filter(|_| tracer.kinds.contains(&record.work.kind))
    else {
        return;
    };
    if tracer.buffers.last().is_none_or(Buffer::is_full) {
        let mut buffer = Buffer { address: 0, size: 0, records: Vec::new() };
        request(&mut buffer.address, &mut buffer.size, &mut 0);
        tracer.buffers.push(buffer);
    }
    tracer.buffers.last_mut().unwrap().records.push(record);
}

impl Record {
    fn end(&self) -> Option<Instant> {
        Some(self.start + self.work.length).filter(|&end| end <= Instant::now())
    }

    fn bytes(&self) -> [u8; RECORD_SIZE] {
        let (Record { work, .. }, mut bytes) = (self, [0; RECORD_SIZE]);
        let mut put = |at: usize, value: &[u8]| bytes[at..][..value.len()].copy_from_slice(value);
        put(0, &work.kind.to_ne_bytes());
        if let Some(end) = self.end() {
            put(16, &timestamp(self.start).to_ne_bytes());
            put(24, &timestamp(end).to_ne_bytes());
        }
        let [device, stream, launch] = if work.kind == KERNEL {
            put(104, &(work.name.as_ptr() as usize).to_ne_bytes());
            [40, 48, 92]
        } else {
            put(4, &[work.direction]);
            put(8, &work.bytes.to_ne_bytes());
            [32, 40, 44]
        };
        put(device, &self.device.to_ne_bytes());
        put(stream, &self.stream.to_ne_bytes());
        put(launch, &self.launch.to_ne_bytes());
        bytes
    }
}

impl Buffer {
    fn is_full(&self) -> bool {
        (self.records.len() + 1) * RECORD_SIZE > self.size
    }

    fn is_complete(&self) -> bool {
        self.records.iter().rev().all(|record| record.end().is_some())
    }
}

/// The latest goes first, since no order is promised.
fn deliver(is_due: impl Fn(&Buffer) -> bool) {
    let mut tracer = tracer();
    let Some((_, on_delivery)) = tracer.lender else { return };
    let due: Vec<Buffer> = tracer.buffers.extract_if(.., |buffer| is_due(buffer)).collect();
    drop(tracer);
    for Buffer { address, size, records } in due.into_iter().rev() {
        let bytes: Vec<u8> = records.iter().flat_map(Record::bytes).collect();
        // SAFETY: the buffer was lent to us, and they fit.
        unsafe { (address as *mut u8).copy_from(bytes.as_ptr(), bytes.len()) };
        on_delivery(0, 0, address, size, bytes.len());
    }
}

api! {
    admit: Ok::<(), u32>(());
    fn cuptiGetResultString(_: u32, text: *mut *const c_char) { *text = c"an error".as_ptr() }
    fn cuptiGetTimestamp(ns: *mut u64) { *ns = timestamp(Instant::now()) }
    fn cuptiSubscribe(_: usize, on_call: OnCall, _: usize) {
        (std::env::var_os("STAND_IN_HAS_A_TOOL").is_none() && tracer().on_call.is_none()).then_some(()).ok_or(39_u32)?;
        timestamp(Instant::now());
        tracer().on_call = Some(on_call)
    }
    fn cuptiUnsubscribe(_: usize) { tracer().on_call = None }
    fn cuptiGetCallbackName(_: u32, id: u32, name: *mut *const c_char) {
        *name = NAMES.iter().find(|known| known.0 == id).ok_or(1_u32)?.1.as_ptr()
    }
    fn cuptiEnableCallback(_: u32, _: usize, _: u32, id: u32) { tracer().callbacks.push(id) }
    fn cuptiActivitySetAttribute(_: u32, _: usize, _: usize) {}
    fn cuptiActivityRegisterCallbacks(request: OnRequest, delivery: OnDelivery) {
        static WORKER: Once = Once::new();
        tracer().lender = Some((request, delivery));
        WORKER.call_once(|| _ = std::thread::spawn(|| loop {
            std::thread::sleep(Duration::from_millis(20));
            deliver(|buffer| buffer.is_full() && buffer.is_complete());
        }))
    }
    fn cuptiActivityEnable(kind: u32) { tracer().kinds.push(kind) }
    fn cuptiActivityDisable(kind: u32) { tracer().kinds.retain(|&enabled| enabled != kind) }
    fn cuptiActivityGetNextRecord(buffer: usize, filled: usize, record: *mut usize) {
        let next = if *record == 0 { buffer } else { *record + RECORD_SIZE };
        *record = (next < buffer + filled).then_some(next).ok_or(12_u32)?
    }
    fn cuptiActivityGetNumDroppedRecords(_: usize, _: u32, dropped: *mut usize) { *dropped = 0 }
    fn cuptiActivityFlushAll(is_forced: u32) { deliver(|buffer| is_forced == 1 || buffer.is_complete()) }
}
