//! Communication: operations of any transport, and MPI.

#[cfg(feature = "mpi")]
mod mpi;

use crate::process::start;
use crate::profile::{Kind, Message};
use crate::record::{self, ByHand, Name, Scope, Site, messages};
use crate::values::Value;

static OPERATION: Site = Site::built_in(Kind::Comm, Name::Label, Scope::Hand);

pub struct Operation {
    pub message: Message,
    /// Only the name tells which way the data goes.
    receives: bool,
    sent_before: u64,
    region: ByHand,
}

impl Operation {
    #[inline(always)]
    pub fn begin(name: &str) -> Self {
        let (receives, sent_before) = (is_receive(name), messages::sent_so_far());
        let region = ByHand::new(record::enter(&OPERATION, [Value::Text(name)], start));
        Operation { message: Message::default(), receives, sent_before, region }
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
        let guard = self.region.guard();
        if let Some((bytes, poster)) =
            self.message.bytes.and_then(|bytes| Some((bytes, guard.poster()?)))
        {
            poster.add_own_bytes(bytes);
            // Calls inside it, to MPI say, have counted the message already.
            if self.message.peer.is_some()
                && !self.receives
                && messages::sent_so_far() == self.sent_before
            {
                messages::count_sent(poster, self.message.peer, bytes);
            }
        }
        guard.describe(self.message);
    }
}
