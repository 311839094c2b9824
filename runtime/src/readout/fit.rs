//! Makes the times in one lane add up, though some are estimates.

use super::ledger::{Entry, Ledger};
use super::rows::Rows;
use crate::profile::Kind;
use crate::tree::Cycles;

/// A node's time, made to fit its children's.
#[derive(Clone, Copy, Default)]
pub struct Fit {
    pub total: f64,
    /// The part that the counter vouches for.
    certain: f64,
    pub children: f64,
    certain_children: f64,
    /// Whether it or a descendant has anything to show.
    pub is_needed: bool,
    pub has_calls: bool,
}

/// Estimates give way where they would exceed a parent, and rise where they are below a child.
pub fn fit(rows: &Rows, ledger: &Ledger, elapsed: Cycles) -> Vec<Fit> {
    let mut fits = vec![Fit::default(); ledger.0.len()];
    for (index, Entry { node, reading }) in ledger.0.iter().enumerate().rev() {
        let own = &mut fits[index];
        own.is_needed |= !reading.is_zero() && node.site.kind != Kind::Thread;
        let reading = reading.calls;
        own.has_calls |= reading.calls > 0 && rows.is_timed(node);
        let is_timed = rows.is_timed(node);
        let measured = (reading.cycles as f64).max(own.certain_children);
        own.total = if is_timed { measured } else { own.children };
        own.certain =
            if is_timed && reading.ticked.calls == 0 { own.total } else { own.certain_children };
        let own = *own;
        if let Some(parent) = ledger.parent(index).map(|parent| &mut fits[parent]) {
            parent.children += own.total;
            parent.certain_children += own.certain;
            parent.is_needed |= own.is_needed;
            parent.has_calls |= own.has_calls;
        }
    }
    if let Some(root) = fits.first_mut() {
        root.total = root.total.min(elapsed as f64).max(root.certain);
    }
    for index in 0..fits.len() {
        if let Some(parent) = ledger.parent(index).map(|parent| fits[parent])
            && parent.children > parent.total
        {
            let room = (parent.total - parent.certain_children)
                / (parent.children - parent.certain_children);
            let own = &mut fits[index];
            own.total = own.certain + (own.total - own.certain) * room.max(0.0);
        }
    }
    fits
}
