//! What communication calls moved, and to whom.

use super::guard::Guard;
use super::lane::Lane;
use super::node::Node;
use super::timeline;
use crate::clock;
use crate::profile::{Message, Traffic};
use crate::shared::{Counter, Link};

/// The index in [`Node::work`].
pub const MESSAGE_BYTES: usize = 3;
/// A peer beyond this is taken for something other than a rank.
const MOST_PEERS: usize = 1 << 22;

/// What one lane has sent. A larger table replaces it when a new peer calls for that.
pub struct Sent {
    sizes: [Counter; 65],
    /// Messages and bytes.
    peers: &'static [[Counter; 2]],
}

/// The call that a message's bytes count for, which may have returned long ago.
#[derive(Clone, Copy)]
pub struct Poster(&'static Node);

impl Poster {
    /// For a row that only its own thread adds to.
    #[inline]
    pub fn add_own_bytes(self, bytes: u64) {
        self.0.work[MESSAGE_BYTES].add(bytes);
    }

    /// Any thread may complete an MPI message.
    #[cfg(feature = "mpi")]
    #[inline]
    pub fn add_bytes(self, bytes: u64) {
        self.0.work[MESSAGE_BYTES].add_from_any_thread(bytes);
    }
}

impl Guard {
    /// `None` if the call is not being recorded.
    #[inline]
    pub(crate) fn poster(&self) -> Option<Poster> {
        let node = self.node().filter(|_| !clock::is_paused())?;
        node.declare(1 << MESSAGE_BYTES);
        Some(Poster(node))
    }

    /// Gives the timeline the details of the call, which is about to end.
    #[inline]
    pub(crate) fn describe(&self, message: Message) {
        let lane = Lane::own();
        if lane.log.get().is_some() && self.open_node().is_some() {
            lane.message.set(timeline::pack(message));
        }
    }
}

/// Counts a message in the matrix and the histogram.
#[inline]
pub fn count_sent(_recorded: Poster, peer: Option<u32>, bytes: u64) {
    let (lane, peer) =
        (Lane::own(), peer.map(|peer| peer as usize).filter(|&peer| peer < MOST_PEERS));
    if lane.is_stand_in() {
        return;
    }
    let needed = peer.map_or(0, |peer| peer + 1);
    let sent = lane
        .sent
        .get()
        .filter(|sent| sent.peers.len() >= needed)
        .unwrap_or_else(|| grow(lane, needed));
    sent.sizes[(u64::BITS - bytes.leading_zeros()) as usize].add(1);
    if let Some([messages, total]) = peer.map(|peer| &sent.peers[peer]) {
        messages.add(1);
        total.add(bytes);
    }
    lane.messages_sent.set(lane.messages_sent.get() + 1);
}

/// It changes whenever this thread counts a message.
#[inline]
pub fn sent_so_far() -> u64 {
    Lane::own().messages_sent.get()
}

#[cold]
fn grow(lane: &Lane, peers: usize) -> &'static Sent {
    let copy = |old: Option<&Counter>| {
        let new = Counter::new();
        new.set(old.map_or(0, Counter::get));
        new
    };
    let old = lane.sent.get();
    let peer = |at: usize| {
        [0, 1].map(|field| copy(old.and_then(|old| old.peers.get(at)).map(|pair| &pair[field])))
    };
    let peers = lane.arena.keep_each(peers.next_power_of_two(), peer);
    let sent = lane
        .arena
        .keep(Sent { sizes: std::array::from_fn(|at| copy(old.map(|old| &old.sizes[at]))), peers });
    lane.sent.set(sent);
    sent
}

/// The sums over all lanes.
#[derive(Clone)]
pub struct Totals {
    sizes: [u64; 65],
    peers: Vec<[u64; 2]>,
}

impl Totals {
    pub const NONE: Totals = Totals { sizes: [0; 65], peers: Vec::new() };

    pub fn now() -> Self {
        let mut totals = Totals::NONE;
        for sent in Lane::all().map(|lane| &lane.sent).filter_map(Link::get) {
            totals.peers.resize(totals.peers.len().max(sent.peers.len()), [0; 2]);
            let sums = totals.sizes.iter_mut().chain(totals.peers.as_flattened_mut());
            sums.zip(sent.sizes.iter().chain(sent.peers.as_flattened()))
                .for_each(|(sum, more)| *sum += more.get());
        }
        totals
    }

    /// The histogram and the peers since `earlier`.
    pub fn since(mut self, earlier: &Totals) -> (Vec<u64>, Vec<Traffic>) {
        let sums = self.sizes.iter_mut().chain(self.peers.as_flattened_mut());
        sums.zip(earlier.sizes.iter().chain(earlier.peers.as_flattened()))
            .for_each(|(sum, less)| *sum = sum.saturating_sub(*less));
        let used = self.sizes.iter().rposition(|&messages| messages > 0).map_or(0, |last| last + 1);
        let peers = (0..).zip(self.peers).map(|(peer, [messages, bytes])| Traffic {
            peer,
            messages,
            bytes,
        });
        (self.sizes[..used].to_vec(), peers.filter(|peer| peer.messages > 0).collect())
    }
}

/// Cycles in outermost communication calls, over all threads.
pub fn comm_cycles() -> u64 {
    let now = clock::now();
    let nodes = Lane::all().flat_map(Lane::nodes);
    nodes.filter(|node| node.is_outermost_comm()).map(|node| node.watch.read(now)).sum()
}
