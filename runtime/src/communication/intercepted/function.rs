//! An intercepted function, and the booking of what a call of it has moved.

use crate::measures::{MessageBytes, Way};
use crate::mpi::{Communicator, Peers, Pending, SUCCESS};
use crate::process::{self, PROCESS};
use crate::profile::{Kind, Message};
use crate::region::Guard;
use crate::site::{Name, Scope, Site};
use mpi_sys::{MPI_Comm, MPI_Request};
use std::ffi::c_int;

#[derive(Clone, Copy)]
pub struct Function {
    /// Its own row, and the row for a barrier before it.
    pub sites: &'static [Site; 2],
    pub form: Form,
}

/// The forms of a collective. Other calls have a name for each of theirs.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Blocking,
    Immediate,
    Persistent(*mut MPI_Request),
}

/// The region of one call.
pub struct Booking(Guard);

impl Function {
    pub const fn sites(name: &'static str, barrier: &'static str) -> [Site; 2] {
        [
            Site::built_in(Kind::Comm, Name::Text(name), Scope::Block),
            Site::built_in(Kind::Comm, Name::Text(barrier), Scope::Block),
        ]
    }

    #[inline(always)]
    pub fn open(self) -> Booking {
        let booking = Booking(process::enter(&self.sites[0], []));
        if PROCESS.mpi.job.get().is_none() {
            // SAFETY: the thread is about to call MPI itself.
            unsafe { process::job::join_if_started_unseen() };
        }
        booking
    }

    /// Makes a persistent request, and remembers it. Recording may resume before it is started.
    #[inline]
    pub unsafe fn prepare(
        self,
        request: *mut MPI_Request,
        forward: impl FnOnce() -> c_int,
        pending: impl FnOnce() -> Option<Pending>,
    ) -> c_int {
        let (_booking, code) = (self.open(), forward());
        if let Some(pending) = (code == SUCCESS).then(pending).flatten() {
            // SAFETY: the call has succeeded, and has written the request.
            remember(unsafe { *request }, pending);
        }
        code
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

#[inline]
pub fn remember(request: MPI_Request, pending: Pending) {
    PROCESS.mpi.requests.put(request.0 as usize, pending);
}

/// For a function that moves nothing.
pub fn timed(function: Function, forward: impl FnOnce() -> c_int) -> c_int {
    function.around(forward, |_| {})
}

/// # Safety
/// A call has just succeeded on the communicator.
#[inline]
pub unsafe fn peers_of(comm: MPI_Comm) -> Peers {
    match PROCESS.mpi.job.get() {
        // SAFETY: the caller's promise.
        Some(_) => PROCESS.mpi.peers.of(unsafe { Communicator::new(comm) }),
        // A program that has only sessions has no world to ask about.
        None => Peers::Unknown,
    }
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

    /// For data that has no one peer.
    #[inline]
    pub fn add_bytes(&self, bytes: u64) {
        self.add(Some(Message { bytes: Some(bytes), ..Message::default() }));
    }

    #[inline]
    pub fn add_sent(&self, message: Option<Message>) {
        self.add_traffic(Way::Sent, message);
    }

    #[inline]
    pub fn add_fetched(&self, message: Option<Message>) {
        self.add_traffic(Way::Fetched, message);
    }

    /// A message between two ranks also goes into the matrix and the histogram.
    #[inline]
    fn add_traffic(&self, way: Way, message: Option<Message>) {
        if let Some(((lane, _), (row, message))) = self.0.counted_in().zip(self.row().zip(message))
        {
            self.add_to(row, message);
            lane.measures.sent.add_call(way, message.peer, message.bytes.unwrap_or(0));
        }
    }
}
