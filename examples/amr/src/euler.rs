//! An ideal gas.

use std::array::from_fn;
use std::ops::{Add, Mul, Sub};

const GAMMA: f64 = 1.4;

/// Density, x and y momentum, and total energy.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct State(pub [f64; 4]);

impl State {
    pub fn at_rest(density: f64, pressure: f64) -> Self {
        State([density, 0.0, 0.0, pressure / (GAMMA - 1.0)])
    }

    pub fn density(self) -> f64 {
        self.0[0]
    }

    pub fn energy(self) -> f64 {
        self.0[3]
    }

    pub fn pressure(self) -> f64 {
        let [density, mx, my, energy] = self.0;
        (GAMMA - 1.0) * (energy - 0.5 * (mx * mx + my * my) / density)
    }

    pub fn is_physical(self) -> bool {
        self.density() > 0.0 && self.pressure() > 0.0
    }

    fn velocity(self, axis: usize) -> f64 {
        self.0[1 + axis] / self.density()
    }

    fn sound_speed(self) -> f64 {
        (GAMMA * self.pressure() / self.density()).sqrt()
    }

    pub fn signal_speed(self) -> f64 {
        self.velocity(0).abs().max(self.velocity(1).abs()) + self.sound_speed()
    }

    pub fn flux(self, axis: usize) -> State {
        let (velocity, pressure) = (self.velocity(axis), self.pressure());
        let mut flux = self * velocity;
        flux.0[1 + axis] += pressure;
        flux.0[3] += pressure * velocity;
        flux
    }
}

/// The HLL flux between two states.
pub fn riemann(left: State, right: State, axis: usize) -> State {
    let waves = |state: State| (state.velocity(axis), state.sound_speed());
    let ((ul, cl), (ur, cr)) = (waves(left), waves(right));
    let (slow, fast) = ((ul - cl).min(ur - cr).min(0.0), (ul + cl).max(ur + cr).max(0.0));
    (left.flux(axis) * fast - right.flux(axis) * slow + (right - left) * (slow * fast))
        * (fast - slow).recip()
}

/// The minmod-limited change across a cell.
pub fn slope(below: State, centre: State, above: State) -> State {
    State(from_fn(|k| {
        let (a, b) = (centre.0[k] - below.0[k], above.0[k] - centre.0[k]);
        a.min(b).max(0.0) + a.max(b).min(0.0)
    }))
}

impl Add for State {
    type Output = State;

    fn add(self, other: State) -> State {
        State(from_fn(|k| self.0[k] + other.0[k]))
    }
}

impl Sub for State {
    type Output = State;

    fn sub(self, other: State) -> State {
        State(from_fn(|k| self.0[k] - other.0[k]))
    }
}

impl Mul<f64> for State {
    type Output = State;

    fn mul(self, factor: f64) -> State {
        State(self.0.map(|value| value * factor))
    }
}
