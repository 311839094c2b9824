//! A *switch* puts a thread on another path for a while: that of a context, of a future that it
//! polls, or of a job that it has stolen. The calls that it has open off that path are suspended.

use crate::timing::Progress;
use crate::tree::{Node, OwnNode};
use std::cell::RefCell;

/// How a guard names its call.
#[derive(Clone, Copy)]
pub struct CallId {
    pub began_in: &'static Node,
    /// Only a call that is ended by hand needs one: its guard may outlive it.
    pub serial: Option<u64>,
}

pub struct Switch {
    pub serial: u64,
    /// Where the thread was, and where it went.
    pub previous: &'static OwnNode,
    pub anchor: &'static OwnNode,
    /// Innermost first.
    pub suspended: Vec<(&'static OwnNode, Progress)>,
    /// How many of this switch and those before it have suspended a call. New anchors are made in
    /// this layer, so a node whose call is suspended is not opened again.
    pub layer: u32,
    /// The stolen job whose end undoes the switch.
    pub ends_with: Option<&'static OwnNode>,
    /// Calls from before the switch whose guards have been dropped meanwhile.
    pub to_end: Vec<CallId>,
    /// Its guard is gone, but a later switch is still in force.
    pub is_left: bool,
}

/// Those in force on one thread, the latest last.
#[derive(Default)]
pub struct Switches(RefCell<Vec<Switch>>);

impl Switches {
    pub fn push(&self, switch: Switch) {
        self.0.borrow_mut().push(switch);
    }

    pub fn with_latest<T>(&self, work: impl FnOnce(&mut Switch) -> T) -> Option<T> {
        self.0.borrow_mut().last_mut().map(work)
    }

    pub fn layer(&self) -> u32 {
        self.with_latest(|switch| switch.layer).unwrap_or(0)
    }

    pub fn any_suspended(&self, is_meant: impl Fn(&'static OwnNode) -> bool) -> bool {
        self.0.borrow().iter().flat_map(|switch| &switch.suspended).any(|&(node, _)| is_meant(node))
    }

    pub fn mark_left(&self, serial: u64) {
        let mut all = self.0.borrow_mut();
        all.iter_mut()
            .rfind(|switch| switch.serial == serial)
            .into_iter()
            .for_each(|switch| switch.is_left = true);
    }

    /// Switches are undone in order, so one that was left waits for those after it.
    pub fn pop_if_left(&self) -> Option<Switch> {
        self.0.borrow_mut().pop_if(|switch| switch.is_left)
    }

    /// For a thread that is ending.
    pub fn abandon(&self) {
        let suspended = self.0.take().into_iter().flat_map(|switch| switch.suspended);
        suspended.for_each(|(node, _)| node.set_suspended(false));
    }
}
