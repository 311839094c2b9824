//! How often to sample. A sample takes the kernel a few microseconds on real hardware, and ten times
//! as long in some virtual machines. So the default rate follows from a measurement.

use super::sources;
use crate::settings::Samples;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// The default is as many a second as this part of the time pays for, within these bounds.
const BUDGET: f64 = 0.01;
const FEWEST: f64 = 250.0;
const MOST: f64 = 1000.0;
/// A period of a round length would keep step with a program that is paced by the clock.
const OFF_BEAT: f64 = 1.013_618;
/// It stands for the measurement until that is made, and where there are no events to make it with.
const USUAL_DELIVERY_NS: u64 = 5_000;

pub struct Rate {
    setting: Samples,
    delivery_ns: AtomicU64,
}

impl Rate {
    pub fn new(setting: Samples) -> Self {
        Rate { setting, delivery_ns: AtomicU64::new(USUAL_DELIVERY_NS) }
    }

    /// What the kernel takes to interrupt a thread, send it the signal and return.
    pub fn delivery_ns(&self) -> u64 {
        self.delivery_ns.load(Relaxed)
    }

    pub fn period_ns(&self) -> u64 {
        let rate = match self.setting {
            Samples::EachSecond(rate) => rate.into(),
            _ => (BUDGET * 1e9 / self.delivery_ns() as f64).clamp(FEWEST, MOST),
        };
        (OFF_BEAT * 1e9 / rate) as u64
    }

    /// An event's timer is stopped and started each time that its thread sleeps or is put off, at
    /// about a third of the cost of a sample. Is that too much, at so many switches a second?
    pub fn is_event_too_dear(&self, switches: f64) -> bool {
        /// A loop that is paced by the clock has fewer, and needs the event most.
        const ALWAYS_AFFORDED: f64 = 1_200.0;
        switches > ALWAYS_AFFORDED && switches * self.delivery_ns() as f64 / 3.0 > BUDGET * 1e9
    }

    /// Gives the thread that calls it an event for a moment, and times the gaps that this tears in a
    /// loop. Returns whether events are allowed.
    pub fn measure(&self, own: libc::pid_t) -> bool {
        const PERIOD: Duration = Duration::from_micros(200);
        const SAMPLES: u32 = 10;
        // A shorter one is the loop's own, and most of a longer one is another thread's turn.
        let (shortest, longest) = (Duration::from_nanos(500), PERIOD / 2);
        let Some(event) = sources::open_event(own, PERIOD.as_nanos() as u64) else { return false };
        let (mut before, mut ran, mut lost) = (Instant::now(), Duration::ZERO, Duration::ZERO);
        while ran < SAMPLES * PERIOD {
            let now = Instant::now();
            let gap = longest.min(now - std::mem::replace(&mut before, now));
            (ran, lost) = (ran + gap, if gap > shortest { lost + gap } else { lost });
        }
        sources::close_event(event);
        self.delivery_ns.store(shortest.max(lost / SAMPLES).as_nanos() as u64, Relaxed);
        true
    }
}
