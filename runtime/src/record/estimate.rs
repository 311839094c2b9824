//! The time of a hot path, from two imperfect sources. All times here are in nanoseconds.
//!
//! Ticks that fall inside its calls give an estimate with no bias, unless the program runs in step
//! with the tick. Precisely timed samples cannot be fooled that way, but they miss a rare long
//! call, and they overstate a call that the processor would have overlapped with its neighbours.
//! So the samples give a band, the ticks give the place in it, and ticks far outside the band send
//! the path back to the counter.

/// A sample above this was interrupted, or is a long call, which the ticks account for.
const OUTLIER: f64 = 10_000.0;
/// The path goes back to the counter when its recent samples average more than this.
const NO_LONGER_TINY: f64 = 500.0;
/// How much of a call the processor may hide behind other work, and how much a sample may miss.
const OVERLAP: f64 = 25.0;
const UNSEEN: f64 = 4.0;
const TOLERANCE: f64 = 0.04;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub ns: f64,
    pub error: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Sound,
    /// The calls have become long, and the ticks have seen it.
    Grown,
    Disagreement,
}

/// The calls since the path last turned hot.
#[derive(Default)]
struct Stretch {
    calls: f64,
    /// Single ticks.
    ticked: f64,
    /// Calls that spanned several ticks, which no rhythm can fake.
    long: f64,
    long_calls: f64,
    samples: f64,
    mean: f64,
    squares: f64,
    recent: f64,
}

/// Ticks beyond the band, which are either a rhythm or long calls that the samples missed.
#[derive(Default)]
struct Doubt {
    excess: f64,
    /// The band's top, for each call, and the number of calls.
    most: f64,
    calls: f64,
    upheld: f64,
}

pub struct Estimator {
    tick: f64,
    /// What two readings with nothing between them measure.
    reading: f64,
    settled: Estimate,
    stretch: Stretch,
    doubt: Doubt,
}

impl Estimator {
    pub fn new(tick: f64, reading: f64) -> Self {
        Estimator {
            tick,
            reading,
            settled: Estimate::default(),
            stretch: Stretch::default(),
            doubt: Doubt::default(),
        }
    }

    pub fn add_calls(&mut self, calls: u64) {
        self.stretch.calls += calls as f64;
    }

    /// The coarse clock moved by `ns` during a call. Returns whether that proves the call long.
    pub fn add_ticks(&mut self, ns: f64) -> bool {
        let is_long = ns > 1.5 * self.tick;
        if is_long {
            self.stretch.long += ns;
            self.stretch.long_calls += 1.0;
        } else {
            self.stretch.ticked += ns;
        }
        is_long
    }

    /// A call that was picked at random.
    pub fn add_sample(&mut self, ns: f64) -> Verdict {
        let (stretch, ns) = (&mut self.stretch, ns - self.reading);
        stretch.recent += (ns.min(4.0 * NO_LONGER_TINY) - stretch.recent) / 16.0;
        if ns < OUTLIER {
            stretch.samples += 1.0;
            let step = ns - stretch.mean;
            stretch.mean += step / stretch.samples;
            stretch.squares += step * (ns - stretch.mean);
        }
        if stretch.recent > NO_LONGER_TINY { Verdict::Grown } else { Verdict::Sound }
    }

    /// The call after one that a tick fell in. It is no fair sample, but it shows at once if the
    /// calls have become long.
    pub fn add_probe(&self, ns: f64) -> Verdict {
        if ns > 5.0 * OUTLIER { Verdict::Grown } else { Verdict::Sound }
    }

    /// What the samples say of the stretch: the least, their mean, and the most.
    fn band(&self) -> [f64; 3] {
        let Stretch { calls, samples, mean, squares, .. } = self.stretch;
        let mean = mean.max(0.0);
        let unsure = if samples < 2.0 { mean } else { 2.0 * squares.sqrt() / samples };
        let margin = TOLERANCE * mean + unsure;
        [(mean - margin - OVERLAP).max(0.0), mean, mean + margin + UNSEEN].map(|each| each * calls)
    }

    /// The standard deviation of the ticks that fall in `ns` of scattered time.
    fn noise(&self, ns: f64) -> f64 {
        (ns * self.tick).sqrt()
    }

    pub fn check(&self) -> Verdict {
        let ([least, _, most], ticked) = (self.band(), self.stretch.ticked);
        let too_few = ticked < least - 3.0 * self.noise(least);
        let too_many = ticked > most + 3.0 * self.noise(most) + 2.0 * self.tick;
        if too_few || too_many { Verdict::Disagreement } else { Verdict::Sound }
    }

    fn of_stretch(&self, verdict: Verdict) -> Estimate {
        let ([least, sampled, most], Stretch { ticked, long, long_calls, .. }) =
            (self.band(), &self.stretch);
        let (middle, half_width) = (least.midpoint(most), (most - least) / 2.0);
        let (ns, error) = match verdict {
            Verdict::Disagreement => (middle, half_width),
            Verdict::Grown if *ticked > most => (*ticked, 2.0 * self.noise(*ticked)),
            Verdict::Sound | Verdict::Grown => {
                // Each source counts by how sharp it is.
                let (noise, spread) = (self.noise(middle), half_width / 2.0);
                let weight =
                    spread.powi(2) / (spread.powi(2) + noise.powi(2)).max(f64::MIN_POSITIVE);
                let ns = (middle + weight * (ticked - middle)).clamp(least, most);
                let by_chance = (3.0 * self.noise(ns)).min((ns - least).max(most - ns));
                (ns, by_chance.max((sampled - ns).abs()).max(ticked - ns))
            }
        };
        Estimate { ns: ns + long, error: error + self.tick * long_calls.sqrt() }
    }

    /// All the time that the path has spent on the tick.
    pub fn total(&self) -> Estimate {
        let (now, Doubt { excess, upheld, .. }) = (self.of_stretch(Verdict::Sound), &self.doubt);
        Estimate {
            ns: self.settled.ns + upheld + now.ns,
            error: self.settled.error + excess - upheld + now.error,
        }
    }

    /// Ends the stretch, as the path goes back to the counter.
    pub fn settle(&mut self, verdict: Verdict) {
        let (ended, [_, _, most], stretch) = (self.of_stretch(verdict), self.band(), &self.stretch);
        self.settled.ns += self.doubt.upheld + ended.ns;
        self.settled.error += self.doubt.excess - self.doubt.upheld + ended.error;
        let excess =
            if verdict == Verdict::Disagreement { (stretch.ticked - most).max(0.0) } else { 0.0 };
        self.doubt = Doubt {
            excess,
            most: most / stretch.calls.max(1.0),
            calls: stretch.calls,
            upheld: 0.0,
        };
        self.stretch = Stretch::default();
    }

    pub fn is_in_doubt(&self) -> bool {
        self.doubt.excess > 0.0
    }

    /// The counter's mean since the stretch ended shows whether there really are long calls.
    pub fn weigh_doubt(&mut self, mean: f64) {
        self.doubt.upheld =
            ((mean - self.doubt.most) * self.doubt.calls).clamp(0.0, self.doubt.excess);
    }
}
