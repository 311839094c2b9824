//! The time of a hot path, from two imperfect sources. All times here are in nanoseconds.
//!
//! Ticks that fall inside its calls give an estimate with no bias, unless the program runs in step
//! with the tick. Precisely timed samples cannot be fooled that way, but they miss a rare long
//! call, and they overstate a call that the processor would have overlapped with its neighbours.
//! So the samples give a band, the ticks give the place in it, and ticks far outside the band send
//! the path back to the counter.
//!
//! Where calls come densely there is a sharper check: from one sample to the next, both clocks
//! must advance alike on average. Ticks that pass it are fair, and may go far below the samples.

/// A sample above this was interrupted, or is a long call, which the ticks account for.
const OUTLIER: f64 = 20_000.0;
/// The path goes back to the counter when its recent samples average more than this.
const NO_LONGER_TINY: f64 = 1_500.0;
/// How much of a call the processor is taken to hide behind other work, and the largest part that
/// fair ticks may show it to hide.
const OVERLAP: f64 = 25.0;
const MOST_HIDDEN: f64 = 0.75;
/// How much of a call a sample may miss.
const UNSEEN: f64 = 4.0;
const TOLERANCE: f64 = 0.04;
/// A stated error covers this many standard deviations.
const DEVIATIONS: f64 = 2.5;
/// Calls are dense if the time between two samples is below this, and has no gap longer than an
/// interrupt.
const LONGEST_DENSE: f64 = 900_000.0;
const INTERRUPT: f64 = 50_000.0;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    pub ns: f64,
    pub error: f64,
}

impl std::ops::Add for Estimate {
    type Output = Estimate;

    fn add(self, other: Estimate) -> Estimate {
        Estimate { ns: self.ns + other.ns, error: self.error + other.error }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Sound,
    /// The calls have become long, and the ticks have seen it.
    Grown,
    Disagreement,
}

/// The calls between samples, and how far each clock advanced, inside and outside those calls.
#[derive(Clone, Copy, Default)]
pub struct Interval {
    pub calls: f64,
    pub precise: f64,
    pub coarse: f64,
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
    /// The sum of the dense intervals, and the time from call to call in the densest of late.
    dense: Interval,
    period: Option<f64>,
}

/// What the samples say of a stretch.
struct Band {
    least: f64,
    likely: f64,
    sampled: f64,
    most: f64,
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

impl Stretch {
    fn dense_part(&self) -> f64 {
        (self.dense.calls / self.calls.max(1.0)).min(1.0)
    }

    fn band(&self) -> Band {
        let (mean, calls) = (self.mean.max(0.0), self.calls);
        let unsure =
            if self.samples < 2.0 { mean } else { 2.0 * self.squares.sqrt() / self.samples };
        let margin = TOLERANCE * mean + unsure;
        let hidden = OVERLAP.max(MOST_HIDDEN * mean * self.dense_part());
        Band {
            least: calls * (mean - margin - hidden).max(0.0),
            likely: calls * (mean - OVERLAP / 2.0).max(mean / 2.0),
            sampled: calls * mean,
            most: calls * (mean + margin + UNSEEN),
        }
    }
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

    pub fn add_interval(&mut self, interval: Interval) {
        let (stretch, own) = (&mut self.stretch, interval.precise / interval.calls.max(1.0));
        let period =
            *stretch.period.insert(stretch.period.map_or(own, |period| own.min(1.02 * period)));
        if interval.precise < LONGEST_DENSE.min(1.5 * period * interval.calls + INTERRUPT) {
            stretch.dense.calls += interval.calls;
            stretch.dense.precise += interval.precise;
            stretch.dense.coarse += interval.coarse;
        }
    }

    /// The call after one that a tick fell in. It is no fair sample, but it shows at once if the
    /// calls have become long.
    pub fn add_probe(&self, ns: f64) -> Verdict {
        if ns > INTERRUPT { Verdict::Grown } else { Verdict::Sound }
    }

    /// The standard deviation of the ticks that fall in `ns` of scattered time.
    fn noise(&self, ns: f64) -> f64 {
        (ns * self.tick).sqrt()
    }

    pub fn check(&self) -> Verdict {
        let (Band { least, most, .. }, Stretch { ticked, dense, .. }) =
            (self.stretch.band(), &self.stretch);
        let is_outside = |ticks: f64, least: f64, most: f64| {
            ticks < least - 3.0 * self.noise(least)
                || ticks > most + 3.0 * self.noise(most) + 2.0 * self.tick
        };
        let is_unfair = is_outside(dense.coarse, 0.8 * dense.precise, 1.2 * dense.precise);
        if is_unfair || is_outside(*ticked, least, most) {
            Verdict::Disagreement
        } else {
            Verdict::Sound
        }
    }

    fn of_stretch(&self, verdict: Verdict) -> Estimate {
        let (stretch, Band { least, likely, sampled, most }) = (&self.stretch, self.stretch.band());
        let (ns, error) = match verdict {
            Verdict::Disagreement => (likely, (most - likely).max(OVERLAP * stretch.calls)),
            Verdict::Grown if stretch.ticked > most => {
                (stretch.ticked, DEVIATIONS * self.noise(stretch.ticked))
            }
            Verdict::Sound | Verdict::Grown => {
                // The dense intervals got this much less than their share of the ticks.
                let shortfall =
                    (stretch.dense.precise + self.tick) / (stretch.dense.coarse + self.tick);
                let correction = 1.0 + stretch.dense_part() * (shortfall - 1.0);
                // Each source counts by how sharp it is.
                let (noise, spread) = (self.noise(likely * correction), (most - least) / 4.0);
                let weight =
                    spread.powi(2) / (spread.powi(2) + noise.powi(2)).max(f64::MIN_POSITIVE);
                let ns =
                    (likely + weight * (stretch.ticked * correction - likely)).clamp(least, most);
                // There is less chance in it, the more of the dense time the calls fill.
                let filled = (ns * stretch.dense_part() / stretch.dense.precise.max(1.0)).min(0.9);
                let by_chance =
                    (DEVIATIONS * noise * (1.0 - filled).sqrt()).min((ns - least).max(most - ns));
                let unchecked = (1.0 - stretch.dense_part()) * (sampled - ns).abs();
                (ns, by_chance.max(unchecked).max(stretch.ticked * correction - ns))
            }
        };
        Estimate { ns: ns + stretch.long, error: error + self.tick * stretch.long_calls.sqrt() }
    }

    /// The stretches that have ended.
    fn past(&self) -> Estimate {
        let Doubt { excess, upheld, .. } = self.doubt;
        Estimate {
            ns: self.settled.ns + upheld,
            error: self.settled.error + excess - upheld + DEVIATIONS * self.noise(upheld),
        }
    }

    /// All the time that the path has spent on the tick.
    pub fn total(&self) -> Estimate {
        self.past() + self.of_stretch(Verdict::Sound)
    }

    /// Ends the stretch, as the path goes back to the counter.
    pub fn settle(&mut self, verdict: Verdict) {
        self.settled = self.past() + self.of_stretch(verdict);
        let (most, stretch) = (self.stretch.band().most, &self.stretch);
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
