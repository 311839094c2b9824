//! Tells whether a path's calls run in step with the tick. `docs/estimates.md` derives the rule.
//!
//! A *gap* is time between two looks at the path that its usual calls do not explain. The program
//! did something else then, or one call was long. Ticks find long calls only if the gaps fall at all
//! *phases*, that is, at all points between one tick and the next. In a loop that sleeps until a
//! deadline they keep to a few phases, and the tick may miss the same long call every time.

/// Anything shorter may be the tick's own interrupt, which is in step with it by nature.
const SHORTEST_GAP_NS: f64 = 100_000.0;
/// The phases are sorted into this many bins, so that a bin of the slowest tick, which is 10 ms, is
/// narrower than the shortest gap.
const BINS: usize = 128;
/// The bins are uneven beyond chance at this many standard deviations. The test is made at every
/// gap, and its tail is long, so it takes twice the usual three.
const BEYOND_CHANCE: f64 = 6.0;

pub struct Rhythm {
    /// The least time from call to call that has been seen.
    pace_ns: f64,
    /// Before their sum would overflow, the counts are halved. So they tell of the recent past.
    bins: [u8; BINS],
    /// The sum of the lengths of those gaps, each up to a tick.
    length_ns: f64,
    /// Follows from those two.
    hidden_ns: f64,
}

impl Rhythm {
    pub fn new() -> Self {
        Rhythm { pace_ns: f64::INFINITY, bins: [0; BINS], length_ns: 0.0, hidden_ns: 0.0 }
    }

    /// The length of the gap, if there was one, among `calls` calls that took `ns` in all.
    pub fn gap_ns(&mut self, calls: u64, ns: f64) -> Option<f64> {
        self.pace_ns = self.pace_ns.min(ns / calls as f64);
        Some(ns - self.pace_ns * calls as f64).filter(|&gap| gap > SHORTEST_GAP_NS)
    }

    fn gaps(&self) -> u8 {
        self.bins.iter().sum()
    }

    /// `phase` is from 0 to 1, and `ns` is at most a tick.
    pub fn add_gap(&mut self, phase: f64, ns: f64) {
        if self.gaps() == u8::MAX {
            self.bins.iter_mut().for_each(|count| *count /= 2);
            self.length_ns *= f64::from(self.gaps()) / f64::from(u8::MAX);
        }
        self.bins[(phase * BINS as f64) as usize % BINS] += 1;
        self.length_ns += ns;
        let (gaps, bins) = (f64::from(self.gaps()), BINS as f64);
        // Ordered pairs of gaps that share a bin, beyond the number that chance would give.
        let squares: u16 = self.bins.iter().map(|&count| u16::from(count).pow(2)).sum();
        let excess = f64::from(squares) - gaps - gaps * gaps / bins;
        let is_uneven = excess > BEYOND_CHANCE * (gaps / bins).max(1.0) * (2.0 * bins).sqrt();
        self.hidden_ns = if is_uneven { excess.sqrt() * self.length_ns / gaps } else { 0.0 };
    }

    /// If gaps crowd at some phases beyond chance, how much time the tick may have missed in them.
    /// Otherwise 0.
    pub fn hidden_ns(&self) -> f64 {
        self.hidden_ns
    }
}
