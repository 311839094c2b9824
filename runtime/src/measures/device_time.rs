//! Tells `device` where regions begin and end, and books the times that it finds.

use super::sums::OwnSums;
use crate::device::{Devices, Markers, Payer, is_a_drivers_thread};
use crate::profile::Measure;
use crate::timing::Clock;
use crate::tree::{Cycles, Node};
use std::cell::Cell;
use std::ptr;
use std::sync::{Mutex, MutexGuard, PoisonError};

impl Payer for &'static Node {
    fn common(self, other: Self) -> Option<Self> {
        self.frames().find(|&frame| other.frames().any(|theirs| ptr::eq(frame, theirs)))
    }

    fn with_those_around(self) -> impl Iterator<Item = Self> {
        self.frames().filter(|frame| !frame.site.source.host)
    }

    fn id(self) -> usize {
        ptr::from_ref(self).addr()
    }
}

pub struct DeviceTime(&'static Mutex<Markers<&'static Node>>);

impl DeviceTime {
    /// A thread that holds its markers is waiting for the device, perhaps for good.
    fn markers(&self) -> Option<MutexGuard<'static, Markers<&'static Node>>> {
        self.0.try_lock().ok()
    }

    /// Asks the device what it has finished, or with `patiently`, waits for all that it has been
    /// given. That changes no figure: the thread would have found the same times later.
    pub fn settle(&self, patiently: bool) {
        self.markers().into_iter().for_each(|mut markers| markers.settle(patiently));
    }

    /// The nanoseconds that the device has finished and the thread has not yet booked.
    pub fn unbooked(&self) -> Vec<(&'static Node, u64)> {
        self.markers()
            .iter()
            .flat_map(|markers| &markers.finished)
            .map(|&(node, ns)| (node, ns as u64))
            .collect()
    }

    /// For a reset: what has not been booked is charged to no one.
    pub fn disown(&self) {
        self.markers().into_iter().for_each(|mut markers| markers.disown());
    }
}

pub struct OwnDeviceTime {
    pub devices: &'static Devices,
    clock: &'static Clock,
    last_boundary: Cell<Cycles>,
    /// 0 until the first boundary.
    shortest_launch: Cell<Cycles>,
    is_timing: Cell<bool>,
    /// It is found at the thread's first boundary.
    is_a_drivers_thread: Cell<Option<bool>>,
    /// How many captures the thread has been about to end since its last boundary.
    #[cfg(feature = "cuda")]
    ending_captures: Cell<usize>,
    markers: Mutex<Markers<&'static Node>>,
}

impl OwnDeviceTime {
    pub fn new(clock: &'static Clock, devices: &'static Devices) -> Self {
        OwnDeviceTime {
            devices,
            clock,
            last_boundary: Cell::new(0),
            shortest_launch: Cell::new(0),
            is_timing: Cell::new(false),
            is_a_drivers_thread: Cell::new(None),
            #[cfg(feature = "cuda")]
            ending_captures: Cell::new(0),
            markers: Mutex::new(Markers::new(&devices.warnings)),
        }
    }

    pub fn shared(&'static self) -> DeviceTime {
        DeviceTime(&self.markers)
    }

    fn thread_id(&self) -> usize {
        ptr::from_ref(self).addr()
    }

    /// A call of `node` is about to begin. `current` is still its parent.
    pub fn before_opening(&self, sums: &OwnSums, current: &'static Node, node: &Node) {
        self.boundary_of(sums, current, node);
        #[cfg(feature = "cuda")]
        self.devices.nvtx.get().inspect(|tool| tool.push(&range_name(node)));
    }

    pub fn before_closing(&self, sums: &OwnSums, current: &'static Node) {
        self.boundary_of(sums, current, current);
        #[cfg(feature = "cuda")]
        self.devices.nvtx.get().inspect(|tool| tool.pop());
    }

    fn boundary_of(&self, sums: &OwnSums, current: &'static Node, node: &Node) {
        if !node.site.source.host && !self.clock.is_paused() {
            self.boundary(sums, current);
            if self.is_timing.get() {
                sums.of(node).add(Measure::DeviceTime, 0_u64);
            }
        }
    }

    /// Makes what this thread has queued so far count for `current`.
    pub fn boundary(&self, sums: &OwnSums, current: &'static Node) {
        let (clock, now) = (self.clock, self.clock.machine.counter());
        if now.wrapping_sub(self.last_boundary.replace(now)) < self.shortest_launch.get() {
            return;
        }
        let is_forbidden = self.is_a_drivers_thread.get().unwrap_or_else(is_a_drivers_thread);
        self.is_a_drivers_thread.set(Some(is_forbidden));
        if is_forbidden {
            return;
        }
        self.end_captures();
        let (ns_per_cycle, payer) = (clock.ns_per_cycle(), (!clock.is_paused()).then_some(current));
        let mut markers = self.markers.lock().unwrap_or_else(PoisonError::into_inner);
        self.devices.boundary(self.thread_id(), &mut markers, payer, clock.machine.os_ns() as f64);
        for (node, ns) in markers.finished.drain(..) {
            sums.of(node).add(Measure::DeviceTime, ns as u64);
            node.note_change();
        }
        self.is_timing.set(markers.is_timing());
        self.shortest_launch
            .set((f64::from(self.devices.shortest_launch_ns()) / ns_per_cycle) as Cycles);
        self.last_boundary.set(clock.machine.counter());
    }

    #[cfg(feature = "cuda")]
    pub fn before_ending_a_capture(&self) {
        self.ending_captures.update(|count| count + 1);
    }

    fn end_captures(&self) {
        #[cfg(feature = "cuda")]
        if self.ending_captures.get() > 0 {
            self.devices.contexts.end_captures(self.ending_captures.take());
        }
    }

    /// The next thread in this lane must find nothing of this one's.
    pub fn end_thread(&self) {
        if self.devices.is_active() && self.is_a_drivers_thread.take() != Some(true) {
            let mut markers = self.markers.lock().unwrap_or_else(PoisonError::into_inner);
            self.devices.end_thread(self.thread_id(), &mut markers);
            self.end_captures();
            self.is_timing.set(false);
        }
    }

    /// The time up to now has been marked.
    #[cfg(any(feature = "cuda", feature = "opencl"))]
    pub fn unwatch(&self, queue: &dyn crate::device::queue::Queue) {
        self.devices.unwatch(queue);
        self.shortest_launch.set(0);
    }

    #[cfg(any(feature = "cuda", feature = "opencl"))]
    pub fn watch(&self, queue: std::sync::Arc<dyn crate::device::queue::Queue>) {
        self.devices.watch(queue, self.thread_id());
        // The next boundary puts the queue's first marker in it, however soon it comes.
        self.shortest_launch.set(0);
    }
}

#[cfg(feature = "cuda")]
fn range_name(node: &Node) -> std::ffi::CString {
    let mut name = node.site.names().0;
    name.extend(node.labels.iter().map(|value| format!(" {value}")));
    std::ffi::CString::new(name.trim_start().replace('\0', "")).unwrap_or_default()
}
