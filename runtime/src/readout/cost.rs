//! What recording a node's calls has cost.
//!
//! The clock is measured on this machine, since the system's may cost a hundred times the counter.
//! The rest is in cycles of the processor. `cargo xtask bench` compares the result with the truth.

use super::reading::Reading;
use super::rows::Rows;
use crate::profile::{Kind, Measure};
use crate::region::Lane;
use crate::timing::Sampling;
use crate::tree::Node;
use crate::values::Value;

/// Finding the node, counting the call and going back.
const CALL: f64 = 10.0;
const LABEL: f64 = 3.0;
const WORD_OF_TEXT: f64 = 3.0;
const DECLARED_WORK: f64 = 4.0;
/// Looking up a worker's guess.
const GUESS: f64 = 16.0;
const LOGGING: f64 = 28.0;
const MESSAGE: f64 = 22.0;
const ALLOCATION: f64 = 10.0;

pub fn cost_ns(rows: &Rows, lane: &Lane, node: &Node, reading: &Reading) -> u64 {
    let label = |label: &Value| match label {
        Value::Text(text) => LABEL + WORD_OF_TEXT * text.len().div_ceil(8) as f64,
        _ => LABEL,
    };
    let (amounts, only_if) =
        (reading.amounts(), |holds: bool, cycles: f64| if holds { cycles } else { 0.0 });
    let has_work = [Measure::Items, Measure::Bytes, Measure::Flops]
        .iter()
        .any(|&measure| lane.measures.sums.get(node).is_some_and(|sums| sums.is_measured(measure)));
    let any_call = CALL
        + node.labels.iter().map(label).sum::<f64>()
        + only_if(has_work, DECLARED_WORK)
        + only_if(node.parent.is_some_and(Node::is_guess), GUESS);
    let timed_call = only_if(rows.recorder.wants_timeline(), LOGGING)
        + only_if(node.site.kind == Kind::Comm, MESSAGE);
    let calls = only_if(node.is_frame(), reading.calls.calls as f64);
    let timed = (calls - reading.calls.ticked.calls as f64).max(0.0);
    let cycles = calls * any_call
        + timed * timed_call
        + amounts[Measure::Allocations as usize] as f64 * ALLOCATION;
    (cycles * rows.processor_cycle_ns
        + timed * 2.0 * rows.recorder.clock.reading_ns(Sampling::Plain)) as u64
}
