//! Phases, steps and named points, for the timeline.

use crate::profile::{Mark, MarkKind};
use crate::tree::Cycles;

const MAX_MARKS: usize = 100_000;

/// Their times are in cycles until a profile is taken.
pub struct Marks {
    pub marks: Vec<Mark>,
    pub left_out: u64,
}

impl Marks {
    pub const fn new() -> Self {
        Marks { marks: Vec::new(), left_out: 0 }
    }

    pub fn add(&mut self, kind: MarkKind, name: String, from: Cycles, to: Cycles) {
        if self.marks.len() == MAX_MARKS {
            // Points have no length, so the kind that fills the log is the one that is thinned.
            let of_kind = |kind| self.marks.iter().filter(|mark| mark.kind == kind).count();
            let commonest = [MarkKind::Phase, MarkKind::Step, MarkKind::Point]
                .into_iter()
                .max_by_key(|&kind| of_kind(kind));
            let mut keep = false;
            self.marks.retain(|mark| {
                keep ^= Some(mark.kind) == commonest;
                keep || Some(mark.kind) != commonest
            });
            self.left_out += (MAX_MARKS - self.marks.len()) as u64;
        }
        self.marks.push(Mark { kind, name, start_ns: from, duration_ns: to.saturating_sub(from) });
    }
}
