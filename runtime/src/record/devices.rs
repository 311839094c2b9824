//! Tells `device` where regions begin and end, and books the times that it finds.

use super::lane::{Busy, Lane};
use super::node::Node;
use crate::clock::{self, Cycles};
use crate::device::{self, Account, Timer};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// No launch fits in a shorter gap between boundaries. CUDA's take microseconds of host time, and
/// watching a queue whose launches are quicker lowers it.
static SHORTEST_LAUNCH_NS: AtomicU32 = AtomicU32::new(700);
/// The bit of [`Node::declared`].
pub const DEVICE_TIME: u8 = 4;

/// A lane's dealings with devices.
pub struct Devices {
    last_boundary: Cell<Cycles>,
    /// 0 until the first boundary.
    shortest_launch: Cell<Cycles>,
    is_timing: Cell<bool>,
    /// Whoever holds it writes the lane's device times.
    timer: Mutex<Timer<&'static Node>>,
}

impl Devices {
    pub const fn new() -> Self {
        Devices {
            last_boundary: Cell::new(0),
            shortest_launch: Cell::new(0),
            is_timing: Cell::new(false),
            timer: Mutex::new(Timer::new()),
        }
    }

    fn timer(&self) -> MutexGuard<'_, Timer<&'static Node>> {
        self.timer.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Account for &'static Node {
    fn charge(self, ns: f64) {
        self.frames().for_each(|frame| frame.device_ns.add(ns as u64));
    }

    fn common(self, other: Self) -> Option<Self> {
        self.frames().find(|&frame| other.frames().any(|theirs| ptr::eq(frame, theirs)))
    }
}

/// Before `node` becomes current.
#[inline]
pub fn before_opening(lane: &Lane, node: &'static Node) {
    if device::is_active() {
        boundary_of(lane, node);
        #[cfg(feature = "cuda")]
        device::nvtx::push(|| super::unrecorded(|| range_name(node)));
    }
}

/// While `node` is still current.
#[inline]
pub fn before_closing(lane: &Lane, node: &'static Node) {
    if device::is_active() {
        boundary_of(lane, node);
        #[cfg(feature = "cuda")]
        device::nvtx::pop();
    }
}

#[cfg(feature = "cuda")]
fn range_name(node: &Node) -> std::ffi::CString {
    let mut name = node.site.describe().name;
    name.extend(node.labels.iter().map(|value| format!(" {value}")));
    std::ffi::CString::new(name.trim_start().replace('\0', "")).unwrap_or_default()
}

fn boundary_of(lane: &Lane, node: &Node) {
    if !node.site.source.host && !clock::is_paused() {
        boundary(lane);
        node.declare(u8::from(lane.devices.is_timing.get()) << DEVICE_TIME);
    }
}

/// Settles who is charged for what this thread has queued so far.
pub fn boundary(lane: &Lane) {
    let (devices, now) = (&lane.devices, clock::unpaused_now());
    if now.wrapping_sub(devices.last_boundary.replace(now)) < devices.shortest_launch.get() {
        return;
    }
    let (_busy, ns_per_cycle) = (Busy::new(), clock::ns_per_cycle());
    let (mut timer, owner) =
        (devices.timer(), Some(lane.current()).filter(|_| !clock::is_paused()));
    device::boundary(ptr::from_ref(lane).addr(), &mut timer, owner, clock::os_ns() as f64);
    devices.is_timing.set(timer.is_timing());
    devices
        .shortest_launch
        .set((f64::from(SHORTEST_LAUNCH_NS.load(Relaxed)) / ns_per_cycle) as Cycles);
    devices.last_boundary.set(clock::unpaused_now());
}

#[cfg(any(feature = "cuda", feature = "opencl"))]
pub fn watch(queue: impl FnOnce() -> Option<Box<dyn device::Queue>>, start: super::Start) {
    if let Some((lane, queue)) = Busy::recording(start).and_then(|lane| Some((lane, queue()?))) {
        SHORTEST_LAUNCH_NS.fetch_min(queue.shortest_launch_ns(), Relaxed);
        device::watch(queue, ptr::from_ref::<Lane>(&lane).addr());
        lane.devices.last_boundary.set(0);
        boundary(&lane);
    }
}

/// Books what the devices have finished, or with `patiently`, all that they have been given.
pub fn settle(patiently: bool) {
    if !device::is_active() {
        return;
    }
    // A thread that holds its timer is waiting for the device, perhaps for good.
    for mut timer in Lane::all().filter_map(|lane| lane.devices.timer.try_lock().ok()) {
        timer.settle(patiently);
    }
}

pub fn disown() {
    Lane::all()
        .filter_map(|lane| lane.devices.timer.try_lock().ok())
        .for_each(|mut timer| timer.disown());
}
