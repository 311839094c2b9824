//! Device time by kernel. A tracer tells of each launch as it is made, and much later, on another
//! thread, of what ran. So these sums belong to no lane. Work counts for the path, the phases and
//! the pause of its launch, whenever it runs.

#![cfg_attr(not(feature = "cuda"), allow(dead_code))]

mod launches;
mod log;
mod names;
mod totals;

pub use log::LoggedKernel;
pub use names::NameId;
pub use totals::Totals;

use crate::device::activity::Activity;
use crate::tree::{Cycles, Node, TOP};
use launches::{Launch, Launches, Origin};
use log::KernelLog;
use names::Names;
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// The run keeps this many sums, and so do all phases together.
const MOST_SUMS: usize = 200_000;
/// A record is compared with at least this many before it, for the time that they share.
const OVERLAP_WINDOW: u32 = 1 << 16;

pub struct Kernels {
    /// A launch takes only this lock, and so does not wait while records are added up.
    launches: LazyLock<Mutex<Launches>>,
    /// Whoever needs both takes this first.
    books: LazyLock<Mutex<Books>>,
}

#[derive(Default)]
pub struct Books {
    pub names: Names,
    pub run: Totals,
    pub phases: BTreeMap<usize, Totals>,
    pub log: KernelLog,
    pub has_left_out_of_a_phase: bool,
    sums_in_phases: usize,
    origin_ns: Option<u64>,
    /// The records since older spans were last forgotten: how many, and their earliest start.
    window: Option<(u32, f64)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Kernels {
    pub const fn new() -> Self {
        Kernels { launches: LazyLock::new(Mutex::default), books: LazyLock::new(Mutex::default) }
    }

    /// `node` is `None` during a pause.
    pub fn launch(&self, number: u32, node: Option<&'static Node>, moment: Option<(Cycles, u64)>) {
        let mut launches = lock(&self.launches);
        let launch = node.map(|node| Launch { node, phases: launches.phases.clone(), moment });
        launches.add(number, launch);
    }

    pub fn set_phases(&self, open: &[usize]) {
        lock(&self.launches).phases = (!open.is_empty()).then(|| open.into());
    }

    /// Work that the driver does of its own accord has no launch, and stands at the top.
    pub fn finished(&self, activities: &mut dyn Iterator<Item = Activity>, is_paused: bool) {
        let mut books = self.books();
        for activity in activities {
            let origin = lock(&self.launches).answer(activity.launch);
            match origin {
                Origin::Known(launch) => books.add(&launch, &activity),
                Origin::Unknown if !is_paused => {
                    books.add(&Launch { node: &TOP, phases: None, moment: None }, &activity)
                }
                Origin::Unknown | Origin::NotCounted => {}
            }
        }
    }

    pub fn reset(&self) {
        let mut books = self.books();
        *books = Books::default();
        lock(&self.launches).reset();
    }

    pub fn books(&self) -> MutexGuard<'_, Books> {
        lock(&self.books)
    }
}

impl Books {
    fn add(&mut self, &Launch { node, ref phases, moment }: &Launch, activity: &Activity) {
        let origin_ns = *self.origin_ns.get_or_insert(activity.start_ns);
        let since_origin = |ns: u64| ns.wrapping_sub(origin_ns) as i64 as f64;
        let span = (since_origin(activity.start_ns), since_origin(activity.end_ns));
        let name = Some(self.names.id(activity.name))
            .filter(|&name| self.run.len() < MOST_SUMS || self.run.has(node, name))
            .unwrap_or(NameId::OTHERS);
        self.run.add(node, name, activity, span);
        for &phase in phases.iter().flat_map(|phases| phases.iter()) {
            let totals = self.phases.entry(phase).or_default();
            let others = self.sums_in_phases - totals.len();
            match self.sums_in_phases < MOST_SUMS || totals.has(node, name) {
                true => totals.add(node, name, activity, span),
                false => self.has_left_out_of_a_phase = true,
            }
            self.sums_in_phases = others + totals.len();
        }
        if let Some((launched_at, launched_ns)) = moment {
            let Activity { stream, start_ns, end_ns, bytes, .. } = *activity;
            let (delay_ns, ns) = (start_ns.saturating_sub(launched_ns), end_ns - start_ns);
            self.log.add(LoggedKernel { node, name, stream, launched_at, delay_ns, ns, bytes });
        }
        self.move_window(span.0);
    }

    fn move_window(&mut self, start: f64) {
        let (count, earliest) = self.window.get_or_insert((0, start));
        (*count, *earliest) = (*count + 1, earliest.min(start));
        if let Some((_, horizon)) = self.window.take_if(|window| window.0 == OVERLAP_WINDOW) {
            let all = self.phases.values_mut().chain([&mut self.run]);
            all.for_each(|totals| totals.forget_before(horizon));
        }
    }
}
