//! What communication calls moved, and to whom.

use crate::profile::Traffic;
use crate::shared::{Counter, Link};
use crate::tree::Arena;
use std::cell::Cell;

/// A peer beyond this is taken for something other than a rank.
const MOST_PEERS: usize = 1 << 22;
/// A size has from 0 to 64 binary digits.
const SIZES: usize = 65;

/// The bytes of the row that posted a message. A receive's size is known only when it completes,
/// which may be long after, and on any thread.
#[cfg(feature = "mpi")]
#[derive(Clone, Copy)]
pub struct MessageBytes(&'static Counter, &'static crate::tree::Node);

#[cfg(feature = "mpi")]
impl MessageBytes {
    #[inline]
    pub fn of(node: &'static crate::tree::Node, sums: super::sums::Adder) -> Self {
        MessageBytes(sums.share(crate::profile::Measure::MessageBytes), node)
    }

    #[inline]
    pub fn add(self, bytes: u64) {
        self.0.add_from_any_thread(bytes);
        self.1.note_change();
    }
}

/// A larger one replaces it when a new peer calls for that.
struct Tallies {
    sizes: [Counter; SIZES],
    /// Messages and bytes, for each [`Way`].
    peers: &'static [[[Counter; 2]; 2]],
}

/// How data has gone between this rank and a peer.
#[derive(Clone, Copy)]
pub enum Way {
    Sent,
    /// With a one-sided get, of which the peer knows nothing.
    Fetched,
}

pub struct Sent(&'static Link<Tallies>);

/// What one thread has sent.
pub struct OwnSent {
    tallies: Link<Tallies>,
    /// How many intercepted calls have sent a message.
    calls: Cell<u64>,
    /// The serial and the peer of the latest operation that has.
    operation: Cell<(u64, u32)>,
    arena: &'static Arena,
}

impl OwnSent {
    pub fn new(arena: &'static Arena) -> Self {
        OwnSent { tallies: Link::new(), calls: Cell::new(0), operation: Cell::new((0, 0)), arena }
    }

    pub fn shared(&'static self) -> Sent {
        Sent(&self.tallies)
    }

    #[inline]
    pub fn calls(&self) -> u64 {
        self.calls.get()
    }

    #[cfg(feature = "mpi")]
    #[inline]
    pub fn add_call(&self, way: Way, peer: Option<u32>, bytes: u64) {
        self.calls.set(self.calls() + 1);
        self.add(way, peer, bytes);
    }

    /// An operation's message may have been counted inside it: by an intercepted call, or by a later
    /// operation to the same peer.
    #[inline]
    pub fn add_operation(&self, serial: u64, calls_before: u64, peer: u32, bytes: u64) {
        let (latest, its_peer) = self.operation.get();
        if self.calls() == calls_before && !(latest > serial && its_peer == peer) {
            self.operation.set((serial, peer));
            self.add(Way::Sent, Some(peer), bytes);
        }
    }

    /// Counts a message in the matrix and the histogram.
    #[inline]
    fn add(&self, way: Way, peer: Option<u32>, bytes: u64) {
        let peer = peer.map(|peer| peer as usize).filter(|&peer| peer < MOST_PEERS);
        let needed = peer.map_or(0, |peer| peer + 1);
        let with_room = self.tallies.get().filter(|tallies| tallies.peers.len() >= needed);
        let tallies = with_room.unwrap_or_else(|| self.grow(needed));
        tallies.sizes[(u64::BITS - bytes.leading_zeros()) as usize].add(1);
        if let Some([messages, total]) = peer.map(|peer| &tallies.peers[peer][way as usize]) {
            messages.add(1);
            total.add(bytes);
        }
    }

    #[cold]
    fn grow(&self, peers: usize) -> &'static Tallies {
        let peers = self
            .arena
            .keep_each(peers.next_power_of_two(), |_| [const { [const { Counter::new() }; 2] }; 2]);
        let new = self.arena.keep(Tallies { sizes: [const { Counter::new() }; SIZES], peers });
        if let Some(old) = self.tallies.get() {
            new.counters().zip(old.counters()).for_each(|(new, old)| new.set(old.get()));
        }
        self.tallies.set(new);
        new
    }
}

impl Tallies {
    fn counters(&self) -> impl Iterator<Item = &Counter> {
        self.sizes.iter().chain(self.peers.as_flattened().as_flattened())
    }
}

/// The sums over all threads, in the order of [`Tallies::counters`].
pub struct SentTotals(Vec<u64>);

impl SentTotals {
    pub const NONE: SentTotals = SentTotals(Vec::new());

    pub fn of<'a>(threads: impl Iterator<Item = &'a Sent>) -> Self {
        let mut sums = vec![0; SIZES];
        for tallies in threads.filter_map(|sent| sent.0.get()) {
            sums.resize(sums.len().max(SIZES + 4 * tallies.peers.len()), 0);
            sums.iter_mut().zip(tallies.counters()).for_each(|(sum, more)| *sum += more.get());
        }
        SentTotals(sums)
    }

    /// The histogram, and the peers for each [`Way`], since `earlier`.
    pub fn since(mut self, earlier: &SentTotals) -> (Vec<u64>, [Vec<Traffic>; 2]) {
        self.0.iter_mut().zip(&earlier.0).for_each(|(sum, less)| *sum = sum.saturating_sub(*less));
        let (sizes, peers) = self.0.split_at(SIZES);
        let used = sizes.iter().rposition(|&messages| messages > 0).map_or(0, |last| last + 1);
        let traffic = |way: Way| {
            let pairs = peers.as_chunks().0.iter().skip(way as usize).step_by(2);
            let all = (0..).zip(pairs).map(|(peer, &[messages, bytes])| Traffic {
                peer,
                messages,
                bytes,
            });
            all.filter(|peer| peer.messages > 0).collect()
        };
        (sizes[..used].to_vec(), [Way::Sent, Way::Fetched].map(traffic))
    }
}
