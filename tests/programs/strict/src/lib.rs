//! Annotations under the strictest lints, in a crate without `std`. Building it is the test.

#![no_std]
#![forbid(unsafe_code)]
#![deny(warnings, unused_results, unused_qualifications, missing_docs, unreachable_pub)]
#![deny(let_underscore_drop, single_use_lifetimes, trivial_casts, trivial_numeric_casts)]
#![deny(clippy::pedantic)]

use profiled::{profiled, region, start, work};

/// A mesh.
pub struct Mesh(u32);

#[profiled]
impl Mesh {
    /// Begins with items.
    #[must_use]
    pub fn cells(&self) -> u32 {
        use core::cmp::max;
        const LEAST: u32 = 1;
        max(self.0, LEAST)
    }

    /// Has every option.
    #[profiled(name = "refine", by(level, kind = "a"), items = self.0, bytes = size, flops = 1, unit = "cells", host)]
    pub fn refine(&mut self, level: u8, size: usize) {
        region!("tag", by = level);
        let timer = start!("fill");
        work!(items = size);
        self.0 += 1;
        drop(timer);
    }

    /// Awaits.
    pub async fn later(&mut self, mut step: u32) -> u32 {
        step += core::future::ready(self.0).await;
        step
    }

    /// Only awaits.
    pub async fn nothing(&self) {
        let _cells = core::future::ready(self).await.cells();
    }
}

/// Uses the calls.
pub fn control() {
    let phase = profiled::phase!("setup");
    profiled::meta("cells", 1);
    let _entered = profiled::context().enter();
    profiled::comm::op("send").peer(1).bytes(8).stop();
    profiled::step();
    phase.stop();
}

/// The auto traits are the same with `profile` on and off.
const _: fn() = || {
    fn shareable<
        T: Send + Sync + core::panic::UnwindSafe + core::panic::RefUnwindSafe + Unpin + 'static,
    >() {
    }
    fn copyable<T: Copy>() {}
    shareable::<profiled::Context>();
    shareable::<profiled::Phase>();
    shareable::<profiled::Profile>();
    copyable::<profiled::Context>();
};
