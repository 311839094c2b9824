//! Tells whether a path's calls run in step with the tick. `docs/estimates.md` derives the rule.
//!
//! A *gap* is time between two looks at the path that its usual calls do not explain. The program
//! did something else then, or one call was long. Ticks find long calls only if the gaps fall at all
//! *phases*, that is, at all points between one tick and the next. In a loop that sleeps until a
//! deadline they keep to a few phases, and the tick may miss the same long call every time.

/// Anything shorter may be an interrupt, or a change in the processor's speed.
const SHORTEST_GAP_NS: f64 = 100_000.0;
/// The tick's own interrupt is in step with it by nature, and in a virtual machine takes up to this.
const LONGEST_TICK_WORK_NS: f64 = 250_000.0;
/// The phases are sorted into this many bins, so that a bin of the slowest tick, which is 10 ms, is
/// as wide as the shortest gap.
const BINS: usize = 100;
/// The bins are uneven beyond chance at this many standard deviations. The test is made at every
/// gap, and its tail is long, so it takes twice the usual three.
const BEYOND_CHANCE: f64 = 6.0;

pub struct Rhythm {
    /// The least time from call to call that has been seen.
    pace_ns: f64,
    /// For how many ticks the path has kept that pace.
    even_ticks: f64,
    /// They are halved after 255 gaps, or as many ticks with none. So they tell of the recent past.
    bins: [u8; BINS],
    /// The sum of the lengths of those gaps, each up to a tick.
    length_ns: f64,
    /// Follows from those two.
    hidden_ns: f64,
}

impl Rhythm {
    pub fn new() -> Self {
        Rhythm {
            pace_ns: f64::INFINITY,
            even_ticks: 0.0,
            bins: [0; BINS],
            length_ns: 0.0,
            hidden_ns: 0.0,
        }
    }

    /// The length of the gap, up to a tick, if there was one among `calls` calls that took `ns` in all.
    pub fn gap_ns(&mut self, calls: u64, ns: f64, tick_ns: f64, has_ticked: bool) -> Option<f64> {
        self.pace_ns = self.pace_ns.min(ns / calls as f64);
        // To leave out only the spans that a tick fell in skews the phases, unless spans are short.
        let shortest =
            if has_ticked || 4.0 * ns > tick_ns { LONGEST_TICK_WORK_NS } else { SHORTEST_GAP_NS };
        let gap_ns = Some(ns - self.pace_ns * calls as f64).filter(|&gap| gap > shortest);
        self.even_ticks = if gap_ns.is_some() { 0.0 } else { self.even_ticks + ns / tick_ns };
        if self.even_ticks > f64::from(u8::MAX) {
            self.forget_half();
            self.judge();
        }
        gap_ns.map(|gap_ns| gap_ns.min(tick_ns))
    }

    /// `phase` is from 0 to 1.
    pub fn add_gap(&mut self, phase: f64, ns: f64) {
        if self.gaps() == u8::MAX {
            self.forget_half();
        }
        self.bins[(phase * BINS as f64) as usize % BINS] += 1;
        self.length_ns += ns;
        self.judge();
    }

    fn gaps(&self) -> u8 {
        self.bins.iter().sum()
    }

    fn forget_half(&mut self) {
        let mean_ns = self.length_ns / f64::from(self.gaps().max(1));
        self.bins.iter_mut().for_each(|count| *count /= 2);
        (self.length_ns, self.even_ticks) = (mean_ns * f64::from(self.gaps()), 0.0);
    }

    fn judge(&mut self) {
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
