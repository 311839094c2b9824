//! Without the feature `lines`, or on a system that it does not know, nothing is sampled.

use super::taken::{Place, Placed, Taken};
use crate::profile::Lines;
use crate::settings::Samples;
use std::time::Duration;

pub struct Sampler;

impl Sampler {
    pub const IS_THERE: bool = false;

    pub const fn new() -> Self {
        Sampler
    }

    pub fn start(&'static self, _: Samples, _locate: fn() -> Place) {}

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        false
    }

    pub fn thread_begins(&self) {}

    pub fn thread_ends(&self) {}

    pub fn leave_out_this_thread(&self) {}

    pub fn set_paused(&self, _paused: bool) {}

    pub fn set_phases(&self, _phases: u32) {}

    pub fn reset(&self) {}

    #[cfg(target_os = "linux")]
    pub fn end_own_thread(&self) {}

    pub fn read(&self) -> Option<Taken> {
        None
    }
}

pub struct Symbols;

impl Symbols {
    pub const fn new() -> Self {
        Symbols
    }

    pub fn learn(&mut self, _: &Sampler, _: &Taken, _patience: Duration) {}

    pub fn lines(&self, _: &Taken, _: &[Placed]) -> Lines {
        Lines::default()
    }
}
