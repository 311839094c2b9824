//! A *switch* puts a thread on another path for a while: that of a context, of a future that it
//! polls, or of a job that it has stolen. The calls that it has open off that path are suspended.

use crate::timing::Progress;
use crate::tree::{Arena, Node, OwnNode, Stack};
use std::cell::Cell;

/// How a guard names its call.
#[derive(Clone, Copy)]
pub struct CallId {
    pub began_in: &'static Node,
    /// Only a call that is ended by hand needs one: its guard may outlive it.
    pub serial: Option<u64>,
}

#[derive(Clone, Copy)]
pub struct Switch {
    pub serial: u64,
    /// Where the thread was, and where it went.
    pub previous: &'static OwnNode,
    pub anchor: &'static OwnNode,
    /// How many of this switch and those before it have suspended a call. New anchors are made in
    /// this layer, so a node whose call is suspended is not opened again.
    pub layer: u32,
    /// The stolen job whose end undoes the switch.
    pub ends_with: Option<&'static OwnNode>,
    /// Its guard is gone, but a later switch is still in force.
    pub is_left: bool,
    /// Where its own items begin in [`Switches::suspended`] and [`Switches::to_end`].
    pub suspended_from: usize,
    pub to_end_from: usize,
}

/// Those in force on one thread. In each stack, what belongs to the latest is on top.
pub struct Switches {
    all: Stack<Switch>,
    /// Each switch's calls, the innermost first.
    pub suspended: Stack<(&'static OwnNode, Progress)>,
    /// Calls from before a switch whose guards have been dropped meanwhile.
    pub to_end: Stack<CallId>,
}

impl Switches {
    pub fn new(arena: &'static Arena) -> Self {
        Switches { all: Stack::new(arena), suspended: Stack::new(arena), to_end: Stack::new(arena) }
    }

    pub fn push(&self, switch: Switch) {
        self.all.push(switch);
    }

    pub fn latest(&self) -> Option<Switch> {
        self.all.items().last().map(Cell::get)
    }

    pub fn change(&self, serial: u64, change: impl FnOnce(Switch) -> Switch) {
        if let Some(switch) = self.all.items().iter().rfind(|switch| switch.get().serial == serial)
        {
            switch.update(change);
        }
    }

    pub fn any_suspended(&self, is_meant: impl Fn(&'static OwnNode) -> bool) -> bool {
        self.suspended.items().iter().any(|call| is_meant(call.get().0))
    }

    /// Switches are undone in order, so one that was left waits for those after it.
    pub fn pop_if_left(&self) -> Option<Switch> {
        self.latest().filter(|switch| switch.is_left).and_then(|_| self.all.pop_above(0))
    }

    /// For a thread that is ending.
    pub fn abandon(&self) {
        while self.all.pop_above(0).is_some() || self.to_end.pop_above(0).is_some() {}
        while let Some((node, _)) = self.suspended.pop_above(0) {
            node.set_suspended(false);
        }
    }
}
