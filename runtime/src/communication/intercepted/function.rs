//! An intercepted function, and the booking of what a call of it has moved.

use crate::measures::MessageBytes;
use crate::mpi::{Communicator, Peers, SUCCESS};
use crate::process::{self, PROCESS};
use crate::profile::Message;
use crate::region::Guard;
use crate::site::Site;
use mpi_sys::MPI_Comm;
use std::ffi::c_int;

#[derive(Clone, Copy)]
pub struct Function {
    pub site: &'static Site,
    /// The row for a barrier before it, unless it does not block.
    pub barrier: Option<&'static Site>,
}

/// The region of one call.
pub struct Booking(Guard);

impl Function {
    #[inline(always)]
    pub fn open(self) -> Booking {
        Booking(process::enter(self.site, []))
    }

    /// Makes the call inside a region, and then books it, if it succeeded and is being recorded.
    #[inline]
    pub fn around(self, forward: impl FnOnce() -> c_int, book: impl FnOnce(&Booking)) -> c_int {
        let (booking, code) = (self.open(), forward());
        if code == SUCCESS && booking.0.counted_in().is_some() {
            book(&booking);
        }
        code
    }
}

/// For a function that moves nothing.
pub fn timed(function: Function, forward: impl FnOnce() -> c_int) -> c_int {
    function.around(forward, |_| {})
}

/// # Safety
/// A call has just succeeded on the communicator.
#[inline]
pub unsafe fn peers_of(comm: MPI_Comm) -> Peers {
    // SAFETY: the caller's promise.
    PROCESS.mpi.peers.of(unsafe { Communicator::new(comm) })
}

impl Booking {
    /// `None` during a pause.
    #[inline]
    pub fn row(&self) -> Option<MessageBytes> {
        let (lane, node) = self.0.counted_in()?;
        lane.sums_of(node).map(|sums| MessageBytes::of(node, sums))
    }

    /// Gives the timeline the details of the call.
    #[inline]
    pub fn describe(&self, message: Message) {
        if let Some(((lane, _), _)) = self.0.counted_in().zip(self.0.open_node()) {
            lane.measures.log.describe(message, 0);
        }
    }

    /// The bytes count for `row`, which posted the message. The timeline shows it on this call.
    #[inline]
    pub fn add_to(&self, row: MessageBytes, message: Message) {
        row.add(message.bytes.unwrap_or(0));
        self.describe(message);
    }

    #[inline]
    pub fn add(&self, message: Option<Message>) {
        self.row().zip(message).inspect(|&(row, message)| self.add_to(row, message));
    }

    /// A message to one rank also goes into the matrix and the histogram.
    #[inline]
    pub fn add_sent(&self, message: Option<Message>) {
        if let Some(((lane, _), (row, message))) = self.0.counted_in().zip(self.row().zip(message))
        {
            self.add_to(row, message);
            lane.measures.sent.add_call(message.peer, message.bytes.unwrap_or(0));
        }
    }
}
