//! The time of a hot path, from two imperfect sources. `docs/estimates.md` derives the formulas.
//!
//! Ticks that fall inside its calls see every call, but are few. Samples are many, but miss a rare
//! long call, and the processor blurs them. Each source counts by how sharp it is. The stated error
//! rests on the ticks alone, since only they can tell that no long call was missed.
//!
//! All times here are in nanoseconds.

use super::clock::Sampling;

/// An interval reaches this many standard deviations to each side.
pub const DEVIATIONS: f64 = 3.0;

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

/// The lengths of the calls that were sampled in one way, each weighted by the calls that it stands for.
#[derive(Default)]
struct Samples {
    weight: f64,
    sum: f64,
    /// The sums of the squared weights, times 1, the length and the squared length.
    squares: [f64; 3],
}

impl Samples {
    /// The mean, and how far off it may be by chance.
    fn mean(&self) -> Option<(f64, f64)> {
        let (mean, [ones, lengths, squares]) = (self.sum / self.weight, self.squares);
        let scatter = (squares - 2.0 * mean * lengths + mean * mean * ones).max(0.0);
        let others = self.weight * self.weight - ones;
        (others > 0.0).then(|| (mean, DEVIATIONS * (scatter / others).sqrt()))
    }
}

/// What the samples say of all a stretch's calls.
struct Band {
    least: f64,
    likely: f64,
    most: f64,
}

/// The calls since a path last turned hot.
pub struct Stretch {
    tick: f64,
    /// How far off the counter may be for one call.
    blur: f64,
    calls: f64,
    /// One tick for each call that any fell in. It estimates the calls' time, each up to a tick.
    hits: f64,
    /// The further ticks in such calls, which are the rest of their time.
    overrun: f64,
    samples: [Samples; 2],
    /// What may have been missed after the calls grew.
    missed: f64,
}

impl Stretch {
    pub fn new(tick: f64, blur: f64) -> Self {
        Stretch {
            tick,
            blur,
            calls: 0.0,
            hits: 0.0,
            overrun: 0.0,
            samples: Default::default(),
            missed: 0.0,
        }
    }

    pub fn calls(&self) -> f64 {
        self.calls
    }

    pub fn add_calls(&mut self, calls: u64) {
        self.calls += calls as f64;
    }

    /// The coarse clock moved by `ns` during a call, in which it had moved by `earlier` before.
    pub fn add_ticks(&mut self, earlier: f64, ns: f64) {
        let hit = ns.min((self.tick - earlier).max(0.0));
        self.hits += hit;
        self.overrun += ns - hit;
    }

    /// The mean length of a few calls in a row, less the time of a reading.
    pub fn add_sample(&mut self, sampling: Sampling, weight: f64, ns: f64) {
        let samples = &mut self.samples[sampling as usize];
        samples.weight += weight;
        samples.sum += weight * ns;
        for (sum, factor) in samples.squares.iter_mut().zip([1.0, ns, ns * ns]) {
            *sum += weight * weight * factor;
        }
    }

    pub fn give_up(&mut self, missed: f64) {
        self.missed = missed;
    }

    fn band(&self) -> Option<Band> {
        let [(plain, plain_chance), (fenced, fenced_chance)] =
            [self.samples[0].mean()?, self.samples[1].mean()?];
        Some(Band {
            least: self.calls * ((plain - plain_chance).min(fenced - fenced_chance) - self.blur),
            likely: self.calls * plain.midpoint(fenced).max(0.0),
            most: self.calls * ((plain + plain_chance).max(fenced + fenced_chance) + self.blur),
        })
    }

    /// The standard deviation of the hits, which are rare events in the calls' time. That time is
    /// taken one tick higher, so that no hit at all still leaves room for some.
    fn deviation(&self, band: Option<&Band>) -> f64 {
        let ns = band.map_or(self.hits, |band| band.least.max(self.hits));
        (self.tick * (ns + self.tick)).sqrt()
    }

    /// Whether the ticks and the samples can both be right.
    pub fn is_consistent(&self) -> bool {
        self.missed == 0.0
            && self.band().is_none_or(|band| {
                let chance = DEVIATIONS * self.deviation(Some(&band));
                (band.least - chance..=band.most + chance).contains(&self.hits)
            })
    }

    /// `hidden` is what the tick may have missed because of the path's [rhythm](super::rhythm).
    pub fn estimate(&self, hidden: f64) -> Estimate {
        let band = self.band();
        let deviation = self.deviation(band.as_ref());
        let (ns, apart) = band.map_or((self.hits, 0.0), |Band { least, likely, most }| {
            let apart = likely - self.hits;
            if hidden > 0.0 || !self.is_consistent() {
                // Too many hits with no rhythm to explain them are long calls that samples missed.
                return (if hidden > 0.0 { likely } else { likely.max(self.hits) }, apart);
            }
            let spread = (most - least) / (2.0 * DEVIATIONS);
            let pull = apart * deviation.powi(2) / (deviation.powi(2) + spread.powi(2));
            (self.hits + pull, pull)
        });
        let error = apart.abs() + DEVIATIONS * deviation + hidden + self.missed;
        Estimate { ns: ns + self.overrun, error }
    }
}
