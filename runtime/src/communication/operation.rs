//! `comm::op`: one operation of any transport.

use crate::process;
use crate::profile::{Kind, Measure, Message};
use crate::region::{ByHand, own_lane};
use crate::site::{Name, Scope, Site};
use crate::values::Value;

static OPERATION: Site = Site::built_in(Kind::Comm, Name::Label, Scope::Hand);

pub struct Operation {
    pub message: Message,
    /// Only the name tells which way the data goes.
    receives: bool,
    calls_before: u64,
    region: ByHand,
}

impl Operation {
    #[inline(always)]
    pub fn begin(name: &str) -> Self {
        let (receives, calls_before) =
            (is_receive(name), own_lane().map_or(0, |lane| lane.measures.sent.calls()));
        let region = ByHand::new(process::enter(&OPERATION, [Value::Text(name)]));
        Operation { message: Message::default(), receives, calls_before, region }
    }
}

/// Whether the name has `recv` or `receive` in it and not `send`, in any case.
#[inline]
fn is_receive(name: &str) -> bool {
    let has =
        |stem: &[u8; 4]| name.as_bytes().windows(4).any(|four| four.eq_ignore_ascii_case(stem));
    !has(b"send") && (has(b"recv") || has(b"ceiv"))
}

impl Drop for Operation {
    // Inlined, the builder's moves vanish, and with them loads that stall on split stores.
    #[inline(always)]
    fn drop(&mut self) {
        let Some((lane, node)) = self.region.guard.counted_in() else { return };
        if let Some((bytes, sums)) =
            self.message.bytes.and_then(|bytes| Some((bytes, lane.sums_of(node)?)))
        {
            sums.add(Measure::MessageBytes, bytes);
            if let Some(peer) = self.message.peer.filter(|_| !self.receives) {
                lane.measures.sent.add_operation(
                    self.region.serial,
                    self.calls_before,
                    peer,
                    bytes,
                );
            }
        }
        if self.region.guard.open_node().is_some() {
            lane.measures.log.describe(self.message, self.region.serial);
        }
    }
}
