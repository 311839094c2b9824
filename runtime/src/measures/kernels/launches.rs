//! Where each launch was made, until the device's record of it comes.

use crate::tree::{Cycles, Node};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A launch may have any number of records, or in a graph capture none. So none is ever known to be
/// over, and the old ones go when there are this many.
const MOST: usize = 100_000;

/// The ids of the phases that were open.
pub type OpenPhases = Option<Arc<[usize]>>;

#[derive(Clone)]
pub struct Launch {
    pub node: &'static Node,
    pub phases: OpenPhases,
    /// With a timeline: one moment, on our clock and on the tracer's.
    pub moment: Option<(Cycles, u64)>,
}

struct Entry {
    /// `None` for one that does not count.
    launch: Option<Launch>,
    serial: u64,
    has_a_record: bool,
}

#[derive(Default)]
pub struct Launches {
    by_number: FxHashMap<u32, Entry>,
    count: u64,
    /// The count at the latest reset.
    counted_from: u64,
    pub phases: OpenPhases,
}

pub enum Origin {
    Known(Launch),
    /// It was during a pause, or before a reset.
    NotCounted,
    Unknown,
}

impl Launches {
    pub fn add(&mut self, number: u32, launch: Option<Launch>) {
        if self.by_number.len() >= MOST {
            self.make_room();
        }
        self.by_number.insert(number, Entry { launch, serial: self.count, has_a_record: false });
        self.count += 1;
    }

    /// A long kernel holds its record back while other streams go on, so those with none go last.
    fn make_room(&mut self) {
        let is_recent = |entry: &Entry| self.count - entry.serial <= MOST as u64 / 4;
        self.by_number.retain(|_, entry| is_recent(entry) || !entry.has_a_record);
        if self.by_number.len() > MOST * 3 / 4 {
            self.by_number.retain(|_, entry| is_recent(entry));
        }
    }

    pub fn answer(&mut self, number: u32) -> Origin {
        let Some(entry) = self.by_number.get_mut(&number) else { return Origin::Unknown };
        entry.has_a_record = true;
        let counted = entry.launch.clone().filter(|_| entry.serial >= self.counted_from);
        counted.map_or(Origin::NotCounted, Origin::Known)
    }

    pub fn reset(&mut self) {
        self.counted_from = self.count;
    }
}

#[test]
fn a_launch_that_waits_for_its_record_outlasts_millions_of_others() {
    let launch = || Some(Launch { node: &crate::tree::TOP, phases: None, moment: None });
    let mut launches = Launches::default();
    launches.add(0, launch());
    for number in 1..20 * MOST as u32 {
        launches.add(number, launch());
        assert!(matches!(launches.answer(number), Origin::Known(_)));
    }
    assert!(matches!(launches.answer(0), Origin::Known(_)));
    // As in graph captures, which get no records.
    (0..3 * MOST as u32).for_each(|number| launches.add(u32::MAX - number, launch()));
    assert!(launches.by_number.len() <= MOST && matches!(launches.answer(0), Origin::Unknown));
}
