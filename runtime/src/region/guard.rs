//! Guards, and the shortcuts. A hot region is inlined whole: it finds its node, counts the call, and
//! checks that the kernel's tick has not moved. A region on the counter costs one call at each end.

use super::call::{self, Exit};
use super::ending;
use super::lane::OwnLane;
use super::this_thread::{Busy, own_lane};
use crate::measures::Adder;
use crate::parents::CallId;
use crate::site::Site;
use crate::timing::Sampling;
use crate::tree::{Node, OwnNode, Shortcut};
use crate::values::Value;
use std::mem::ManuallyDrop;
use std::ptr;

/// A node, with an [`Exit`] in the low bits of its address. So one comparison with the current node
/// shows both that a call is on the tick and that it ends in order.
#[derive(Clone, Copy, PartialEq)]
#[repr(transparent)]
struct Tagged(*const OwnNode);

impl Tagged {
    const EXIT_BITS: usize = 7;
    const NOTHING: Tagged = Tagged(ptr::without_provenance(Exit::Nothing as usize));

    #[inline(always)]
    fn new(node: &'static OwnNode, exit: Exit) -> Self {
        Tagged(ptr::from_ref(node).map_addr(|address| address + exit as usize))
    }

    #[inline(always)]
    fn has(self, exit: Exit) -> bool {
        self.0.addr() & Self::EXIT_BITS == exit as usize
    }

    #[inline(always)]
    fn is_open(self) -> bool {
        !self.has(Exit::Nothing)
    }

    #[inline(always)]
    fn points_to(self, node: &OwnNode) -> bool {
        self.0.addr() & !Self::EXIT_BITS == ptr::from_ref(node).addr()
    }

    /// Only the shared half, since the lane may have gone to another thread by now.
    #[inline(always)]
    fn node(self) -> Option<&'static Node> {
        let own = self.0.map_addr(|address| address & !Self::EXIT_BITS);
        // SAFETY: unless it is null, it comes from `new`, and nodes are aligned far beyond the bits.
        (!own.is_null()).then(|| unsafe { OwnNode::shared_half(own) })
    }
}

/// An open region, which ends when this is dropped.
#[must_use]
#[repr(C)]
pub struct Guard {
    tagged: Tagged,
    /// Where the thread was. It is read only while the call's node is current, and is then set.
    back: *const OwnNode,
}

/// Makes the compiler lay out the other branch as the straight path.
#[cold]
#[inline(always)]
fn unlikely() {}

impl Guard {
    pub(crate) const NOTHING: Guard = Guard { tagged: Tagged::NOTHING, back: ptr::null() };

    pub(super) fn new(node: &'static OwnNode, exit: Exit, back: &'static OwnNode) -> Self {
        Guard { tagged: Tagged::new(node, exit), back }
    }

    /// Opens a call whose node is where the table first looks, as nearly every call's is.
    #[inline(always)]
    pub(crate) fn at_first_try(site: &Site, key: u64, labels: &[Value]) -> Option<Guard> {
        if let Some(lane) = own_lane()
            && let parent = lane.tree.current()
            && let Some(node) = parent.first_try(site, key)
            && node.is_for(site, key, labels)
        {
            return Some(open(lane, node, parent));
        }
        unlikely();
        None
    }

    /// Opens one after a collision in the table, or under a worker's guess. `None` if the path
    /// is not known.
    #[inline(always)]
    pub(crate) fn by_search(site: &Site, key: u64, labels: &[Value]) -> Option<Guard> {
        let lane = own_lane()?;
        let current = lane.tree.current();
        let parent = lane.guesses.anchor(&lane.position, site, current).unwrap_or(current);
        Some(open(lane, parent.find(site, key, labels)?, current))
    }

    /// Opens a call of a node that is a child of the current one, if there is such a node.
    #[inline(always)]
    pub(super) fn under_current(site: &Site, key: u64) -> Option<Guard> {
        let lane = own_lane()?;
        let current = lane.tree.current();
        Some(Guard { tagged: open_slowly(lane, current.find(site, key, &[])?), back: current })
    }

    /// The lane and the node in which the call was counted.
    #[inline(always)]
    pub(crate) fn counted_in(&self) -> Option<(&'static OwnLane, &'static Node)> {
        own_lane().zip(self.tagged.node())
    }

    /// Where to add to the measures of a call that has just begun; `None` during a pause.
    #[inline(always)]
    pub(crate) fn sums(&self) -> Option<Adder<'static>> {
        let (lane, node) = self.counted_in()?;
        // No call begins on the tick during a pause.
        if self.tagged.has(Exit::Tick) {
            Some(lane.measures.sums.of(node))
        } else {
            lane.sums_of(node)
        }
    }

    /// `None` also if the call was only counted.
    #[inline(always)]
    pub(crate) fn open_node(&self) -> Option<&'static Node> {
        self.tagged.node().filter(|_| self.tagged.is_open())
    }

    /// Ends a call that is on the tick, if that takes no more than going back.
    #[inline(always)]
    fn end_quickly(&self, serial: Option<u64>) -> bool {
        let Some(lane) = own_lane() else { return false };
        let node = lane.tree.current();
        let is_quick = self.tagged == Tagged::new(node, Exit::Tick)
            && serial.is_none_or(|serial| serial == node.serial.get())
            && !lane.timer.may_have_ticked();
        if is_quick {
            // SAFETY: the guard has a node of this lane, so `back` was made from another.
            lane.tree.set_current(unsafe { &*self.back });
        }
        is_quick
    }
}

#[inline(always)]
fn open(lane: &'static OwnLane, node: &'static OwnNode, back: &'static OwnNode) -> Guard {
    let calls = node.calls().wrapping_add(1);
    if !node.may_only_count(calls) || lane.timer.may_have_ticked() {
        unlikely();
        return Guard { tagged: open_slowly(lane, node), back };
    }
    node.set_calls(calls);
    lane.tree.set_current(node);
    Guard::new(node, Exit::Tick, back)
}

// These are `extern "C"` so that they cannot unwind, which spares each site a landing pad.
#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn open_slowly(lane: &'static OwnLane, node: &'static OwnNode) -> Tagged {
    let calls = node.calls().wrapping_add(1);
    match lane.timer.clock.is_paused() {
        _ if lane.must_report_calls() => return open_in_general(lane, node),
        false if node.may_only_time(calls) => node.set_calls(calls),
        true if node.shortcut() != Shortcut::None => node.count(false),
        _ => return open_in_general(lane, node),
    }
    lane.tree.set_current(node);
    lane.timer.start(node, 0);
    Tagged::new(node, Exit::Counter)
}

#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn open_in_general(lane: &'static OwnLane, node: &'static OwnNode) -> Tagged {
    Tagged::new(node, call::open(lane, node))
}

/// A serial of 0 is none.
#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn end_slowly(tagged: Tagged, serial: u64) {
    if !tagged.is_open() {
        return;
    }
    let Some(lane) = own_lane() else { return end_by_search(tagged, serial) };
    let node = lane.tree.current();
    let is_in_order = serial == 0 || serial == node.serial.get();
    if is_in_order && tagged == Tagged::new(node, Exit::Counter) && !lane.must_report_calls() {
        call::stop(lane, node);
        lane.tree.go_back(node);
    } else {
        end_in_general(lane, tagged, serial, is_in_order && tagged.points_to(node));
    }
}

#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn end_in_general(lane: &OwnLane, tagged: Tagged, serial: u64, is_current: bool) {
    let node = lane.tree.current();
    let samples = [(Exit::PlainSample, Sampling::Plain), (Exit::FencedSample, Sampling::Fenced)];
    let sample = samples.into_iter().find(|&(exit, _)| tagged == Tagged::new(node, exit));
    if is_current && tagged != Tagged::new(node, Exit::General) {
        sample.inspect(|&(_, sampling)| {
            lane.timer.end_on_tick(node, Some(lane.timer.clock.sample(sampling)))
        });
        call::close(lane, node);
    } else {
        end_by_search(tagged, serial);
    }
}

#[inline(never)]
#[allow(improper_ctypes_definitions)]
extern "C" fn end_by_search(tagged: Tagged, serial: u64) {
    if let Some(began_in) = tagged.node().filter(|_| tagged.is_open())
        && let Some(busy) = Busy::new()
        && let Some(lane) = busy.lane()
    {
        ending::end(lane, CallId { began_in, serial: (serial != 0).then_some(serial) });
    }
}

impl Drop for Guard {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.end_quickly(None) {
            unlikely();
            end_slowly(self.tagged, 0);
        }
    }
}

/// A region that the program ends, perhaps out of order and perhaps never.
pub struct ByHand {
    pub(crate) guard: ManuallyDrop<Guard>,
    /// It is higher for a region that began later.
    pub(crate) serial: u64,
}

impl ByHand {
    /// The guard has just been made.
    #[inline(always)]
    pub fn new(guard: Guard) -> Self {
        let serial = own_lane().filter(|_| guard.tagged.is_open()).map_or(0, |lane| {
            let serial = lane.tree.next_serial();
            lane.tree.current().serial.set(serial);
            serial
        });
        ByHand { guard: ManuallyDrop::new(guard), serial }
    }
}

impl Drop for ByHand {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.guard.end_quickly(Some(self.serial)) {
            unlikely();
            end_slowly(self.guard.tagged, self.serial);
        }
    }
}
