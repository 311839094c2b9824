//! Tells `device` where regions begin and end, and books the times that it finds.

use super::sums::OwnSums;
use crate::device::{Devices, Markers, Payer};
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
}

/// Device time includes the children's, so it counts for each region around its payer.
fn shares(
    &(payer, ns): &(&'static Node, f64),
) -> impl Iterator<Item = (&'static Node, u64)> + use<> {
    payer.frames().filter(|frame| !frame.site.source.host).map(move |frame| (frame, ns as u64))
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
        self.markers().iter().flat_map(|markers| &markers.finished).flat_map(shares).collect()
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
    markers: Mutex<Markers<&'static Node>>,
}

impl OwnDeviceTime {
    pub fn new(clock: &'static Clock, devices: &'static Devices) -> Self {
        let (last_boundary, shortest_launch, is_timing) = Default::default();
        let markers = Mutex::new(Markers::new(&devices.warnings));
        OwnDeviceTime { devices, clock, last_boundary, shortest_launch, is_timing, markers }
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
        let (ns_per_cycle, payer) =
            (clock.ns_per_cycle(), Some(current).filter(|_| !clock.is_paused()));
        let mut markers = self.markers.lock().unwrap_or_else(PoisonError::into_inner);
        self.devices.boundary(self.thread_id(), &mut markers, payer, clock.machine.os_ns() as f64);
        for (node, ns) in markers.finished.drain(..).flat_map(|finished| shares(&finished)) {
            sums.of(node).add(Measure::DeviceTime, ns);
            node.note_change();
        }
        self.is_timing.set(markers.is_timing());
        self.shortest_launch
            .set((f64::from(self.devices.shortest_launch_ns()) / ns_per_cycle) as Cycles);
        self.last_boundary.set(clock.machine.counter());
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
