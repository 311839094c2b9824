//! The hot path. A hot region is inlined whole: it finds its node, counts the call, and checks
//! that the kernel's tick has not moved. A plain precise region costs one call at each end.

use super::key::key;
use super::lane::Lane;
use super::node::{Node, TOP};
use super::site::Site;
use super::{Start, call, hot, nesting};
use crate::clock;
use crate::values::Value;
use std::mem::ManuallyDrop;
use std::ptr;

/// What ending a region takes. It is kept in the low bits of the guard's node pointer, so that
/// one comparison with the current node shows both "hot" and "in order".
#[derive(Clone, Copy, PartialEq)]
pub enum Exit {
    Hot,
    Precise,
    Sampled,
    Careful,
    /// The call was counted and no more, or not even that.
    Nothing,
}

const EXIT_BITS: usize = 7;

/// An open region, which ends when this is dropped.
#[must_use]
#[repr(C)]
pub struct Guard {
    tagged: *const Node,
    back: &'static Node,
}

/// Makes the compiler lay out the other branch as the straight path.
#[cold]
#[inline(always)]
fn unlikely() {}

#[inline(always)]
pub fn enter<const N: usize>(site: &'static Site, labels: [Value; N], start: Start) -> Guard {
    let (lane, key) = (Lane::own(), key(&labels));
    let parent = lane.current();
    let node = parent.children.first_try(site, key);
    if node.is_for(site, key, &labels) {
        return enter_node(lane, node, parent);
    }
    unlikely();
    if site.is_ignored() {
        return Guard::nothing();
    }
    // The copy keeps the labels in registers unless we get here.
    enter_missed(site, key, &{ labels }, start)
}

#[inline(always)]
fn enter_node(lane: &'static Lane, node: &'static Node, back: &'static Node) -> Guard {
    let calls = node.calls.get().wrapping_add(1);
    if calls >= node.hot_until.get() || clock::tick_mark() != lane.mark.get() {
        unlikely();
        return Guard { tagged: enter_precisely(lane, node), back };
    }
    node.calls.set(calls);
    lane.set_current(node);
    Guard { tagged: node, back }
}

// These are `extern "C"` so that they cannot unwind, which spares each site a landing pad.
#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn enter_precisely(lane: &'static Lane, node: &'static Node) -> *const Node {
    let calls = node.calls.get().wrapping_add(1);
    if calls >= node.review_at.get() || call::needs_care(lane) {
        return tag(node, call::open(lane, node));
    }
    node.calls.set(calls);
    lane.set_current(node);
    node.start_watch(clock::now());
    tag(node, Exit::Precise)
}

/// A collision in the table, a region at the top of a rayon worker, or a path's first call.
#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn enter_missed(site: &'static Site, key: u64, labels: &[Value], start: Start) -> Guard {
    let lane = Lane::own();
    let current = lane.current();
    let parent = lane.adoptions.parent(site, current).unwrap_or(current);
    match parent.children.find(site, key, labels) {
        Some(node) => enter_node(lane, node, current),
        None => call::open_new(site, labels, start),
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        let lane = Lane::own();
        if ptr::eq(lane.current(), self.tagged) && clock::tick_mark() == lane.mark.get() {
            lane.set_current(self.back);
        } else {
            unlikely();
            exit_precisely(lane, self.tagged);
        }
    }
}

#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn exit_precisely(lane: &'static Lane, tagged: *const Node) {
    let node = lane.current();
    if tagged == tag(node, Exit::Precise) {
        if call::needs_care(lane) {
            call::close(lane, node);
        } else {
            lane.stop(node);
            lane.set_current(node.back);
        }
    } else if tagged == tag(node, Exit::Sampled) {
        hot::end_sample(lane, node, clock::now_fenced());
    } else if tagged.addr() & EXIT_BITS != Exit::Nothing as usize {
        nesting::end(untag(tagged), None);
    }
}

#[inline(always)]
fn tag(node: &'static Node, exit: Exit) -> *const Node {
    ptr::from_ref(node).map_addr(|address| address + exit as usize)
}

#[inline(always)]
fn untag(tagged: *const Node) -> &'static Node {
    // SAFETY: it comes from `tag`, and nodes are aligned far beyond `EXIT_BITS`.
    unsafe { &*tagged.map_addr(|address| address & !EXIT_BITS) }
}

impl Guard {
    pub(super) fn new(node: &'static Node, exit: Exit) -> Self {
        Guard { tagged: tag(node, exit), back: node.back }
    }

    #[inline(always)]
    pub(crate) fn nothing() -> Self {
        Guard { tagged: tag(&TOP, Exit::Nothing), back: &TOP }
    }

    #[cfg(feature = "mpi")]
    #[inline(always)]
    pub(crate) fn is_recorded(&self) -> bool {
        self.node().is_some()
    }

    /// The node in which the call was counted.
    #[inline(always)]
    pub(super) fn node(&self) -> Option<&'static Node> {
        Some(untag(self.tagged)).filter(|&node| !ptr::eq(node, &TOP))
    }

    #[inline(always)]
    pub(super) fn open_node(&self) -> Option<&'static Node> {
        (self.tagged.addr() & EXIT_BITS != Exit::Nothing as usize).then(|| untag(self.tagged))
    }
}

/// A region that the program ends, perhaps out of order and perhaps never.
pub struct ByHand {
    tagged: *const Node,
    back: &'static Node,
    serial: u64,
}

impl ByHand {
    #[inline(always)]
    pub fn new(guard: Guard) -> Self {
        let serial = guard.open_node().map_or(0, |node| {
            let serial = Lane::own().next_serial();
            node.serial.set(serial);
            serial
        });
        let Guard { tagged, back } = *ManuallyDrop::new(guard);
        ByHand { tagged, back, serial }
    }

    #[inline(always)]
    pub(crate) fn guard(&self) -> ManuallyDrop<Guard> {
        ManuallyDrop::new(Guard { tagged: self.tagged, back: self.back })
    }
}

impl Drop for ByHand {
    #[inline(always)]
    fn drop(&mut self) {
        let (lane, node) = (Lane::own(), Lane::own().current());
        if ptr::eq(node, self.tagged)
            && node.serial.get() == self.serial
            && clock::tick_mark() == lane.mark.get()
        {
            lane.set_current(self.back);
        } else {
            unlikely();
            exit_by_hand(lane, self.tagged, self.serial);
        }
    }
}

#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn exit_by_hand(lane: &'static Lane, tagged: *const Node, serial: u64) {
    let (node, is_open) = (untag(tagged), tagged.addr() & EXIT_BITS != Exit::Nothing as usize);
    if ptr::eq(lane.current(), node) && node.serial.get() == serial {
        exit_precisely(lane, tagged);
    } else if is_open {
        nesting::end(node, Some(serial));
    }
}
