//! Passes on what CUPTI tells of launches and of finished work.

use super::entry::recording;
use super::state::PROCESS;
use super::watching::settle_before_the_driver_ends;
use crate::device::activity::Activity;
use crate::device::cuda::{Cupti, Listener};
use crate::region::{holder, unrecorded};

pub struct Process;

impl Listener for Process {
    fn with_cupti(work: impl FnOnce(&'static Cupti)) {
        unrecorded(|| PROCESS.recorder.devices.cupti.get().map(work));
    }

    fn launch(number: u32) {
        // In a forked child, a launch is no reason to start the profiler.
        if PROCESS.recorder.devices.is_tracing() {
            recording(|lane| lane.note_launch(holder(lane), number));
            settle_before_the_driver_ends();
        }
    }

    fn finished(activities: &mut dyn Iterator<Item = Activity>) {
        let recorder = &PROCESS.recorder;
        recorder
            .kernels()
            .inspect(|kernels| kernels.finished(activities, recorder.clock.is_paused()));
    }
}
