//! Moves a thread to another call path for a while, and suspends the regions that this displaces.

use super::call::{self, Progress};
use super::guard::Exit;
use super::lane::{Busy, Lane};
use super::node::{Entry, Node, TOP};
use super::{Start, nesting, workers};
use std::marker::PhantomData;
use std::ptr;

/// A call path that any thread can enter.
#[derive(Clone, Copy)]
pub struct Place(Option<&'static Node>);

impl Place {
    pub fn here(start: Start) -> Place {
        Place(Busy::recording(start).map(|lane| workers::holder(&lane).place()))
    }

    pub fn enter(self, start: Start) -> Entered {
        let serial =
            self.0.and_then(|place| Some(Busy::recording(start)?.switch(place, Entry::Explicit)));
        Entered::new(serial)
    }
}

/// Puts the thread back when it is dropped.
pub struct Entered {
    serial: Option<u64>,
    not_send: PhantomData<*const ()>,
}

impl Entered {
    pub(super) fn new(serial: Option<u64>) -> Self {
        Entered { serial, not_send: PhantomData }
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        if let Some(serial) = self.serial
            && let Some(lane) = Busy::new()
        {
            lane.leave(|switch| switch.serial == serial);
        }
    }
}

pub struct Switch {
    serial: u64,
    /// Where the thread was, and where it went.
    previous: &'static Node,
    anchor: &'static Node,
    /// Innermost first.
    suspended: Vec<Suspended>,
    /// The stolen job whose end undoes the switch.
    ends_with: Option<&'static Node>,
    /// Displaced regions that were ended meanwhile.
    ended: Vec<(&'static Node, Option<u64>)>,
    /// Its guard is gone, but a later switch is still in force.
    left: bool,
}

struct Suspended {
    node: &'static Node,
    progress: Progress,
    serial: u64,
}

impl Lane {
    /// The innermost open region that `place` is at or under, which can keep running.
    pub fn shared_frame(&self, place: &'static Node) -> &'static Node {
        // A hidden frame has its parent's path.
        let contains = |frame: &&'static Node| {
            frame.path == TOP.path || place.lineage().any(|node| node.path == frame.path)
        };
        self.current().frames().find(contains).unwrap_or(self.root)
    }

    /// Returns the switch's serial.
    pub fn switch(&self, place: &'static Node, entry: Entry) -> u64 {
        let (previous, kept) = (self.current(), self.shared_frame(place));
        let displaced = previous.frames().take_while(|&frame| !ptr::eq(frame, kept));
        let suspend =
            |node| Suspended { node, progress: call::close(self, node), serial: node.serial.get() };
        let suspended = displaced.map(suspend).collect();
        let (anchor, serial) = (self.anchor(kept, place, entry), self.next_serial());
        self.set_current(anchor);
        workers::note_boundary(self, anchor);
        let switch = Switch {
            serial,
            previous,
            anchor,
            suspended,
            ends_with: None,
            ended: Vec::new(),
            left: false,
        };
        self.switches.borrow_mut().push(switch);
        serial
    }

    /// Regions at and above this node are out of reach until the latest switch is undone.
    pub fn floor(&self) -> &'static Node {
        self.switches.borrow().last().map_or(self.root, |switch| switch.anchor)
    }

    pub fn end_later(&self, node: &'static Node, serial: Option<u64>) {
        if !self.is_stand_in()
            && let Some(switch) = self.switches.borrow_mut().last_mut()
        {
            switch.ended.push((node, serial));
        }
    }

    /// Ties the latest switch to a call that has just been opened, and returns how that ends.
    pub fn end_switch_with(&self, node: &'static Node, exit: Exit) -> Exit {
        self.switches
            .borrow_mut()
            .last_mut()
            .into_iter()
            .for_each(|switch| switch.ends_with = Some(node));
        if exit == Exit::Nothing {
            self.leave_switch_of(node);
            return exit;
        }
        Exit::Careful
    }

    pub fn leave_switch_of(&self, node: &'static Node) {
        let is_its = |switch: &Switch| switch.ends_with.is_some_and(|job| ptr::eq(job, node));
        if self.switches.borrow().last().is_some_and(is_its) {
            self.leave(is_its);
        }
    }

    fn leave(&self, is_meant: impl Fn(&Switch) -> bool) {
        if self.is_stand_in() {
            return;
        }
        self.switches
            .borrow_mut()
            .iter_mut()
            .rfind(|switch| is_meant(switch))
            .into_iter()
            .for_each(|s| s.left = true);
        loop {
            let Some(switch) = self.switches.borrow_mut().pop_if(|switch| switch.left) else {
                return;
            };
            self.undo(switch);
        }
    }

    fn undo(&self, switch: Switch) {
        let kept = switch.anchor.frames().next().unwrap_or(self.root);
        for still_open in self.current().frames().take_while(|&frame| !ptr::eq(frame, kept)) {
            call::close(self, still_open);
        }
        for Suspended { node, progress, serial } in switch.suspended.into_iter().rev() {
            node.serial.set(serial);
            call::resume(self, node, progress);
        }
        self.set_current(switch.previous);
        workers::note_boundary(self, switch.anchor);
        for (node, serial) in switch.ended {
            nesting::end_in(self, node, serial);
        }
    }
}
