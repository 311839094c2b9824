//! Passes on what CUPTI tells of launches and of finished work.

use super::ending::settle_before_the_driver_ends;
use super::state::PROCESS;
use crate::device::activity::Activity;
use crate::device::cuda::{Cupti, Listener};
use crate::region::{self, Busy, holder, unrecorded};

pub struct Process;

impl Listener for Process {
    fn with_cupti(work: impl FnOnce(&'static Cupti)) {
        unrecorded(|| PROCESS.recorder.devices.cupti.get().map(work));
    }

    fn launch(number: u32) {
        // In a forked child, a launch is no reason to start the profiler.
        if PROCESS.recorder.devices.is_tracing() {
            if let Some(mut busy) = Busy::new() {
                busy.wake();
                let lane = region::attach(&mut busy, &PROCESS.recorder);
                lane.note_launch(holder(lane), number);
            }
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
