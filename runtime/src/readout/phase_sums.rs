//! What the nodes did during one phase. It keeps only the nodes that did something.

use super::collect::add_measures;
use super::ledger::{Entry, Ledger};
use super::reading::{Amounts, Calls, Difference, Live, Reading};
use super::rows::Rows;
use crate::profile::{Fold, Join, Key, Spread, Stats, Sum};
use crate::region::Lane;
use crate::site::Scope;
use crate::sorting::Sorting;
use crate::tree::{Node, Role};
use rustc_hash::{FxHashMap, FxHashSet};

type Address = usize;

fn address<T>(item: &T) -> Address {
    std::ptr::from_ref(item).addr()
}

#[derive(Clone)]
struct OfNode {
    lane: usize,
    node: &'static Node,
    reading: Reading,
    /// The node's count when the phase last read it, which tells which of its calls was open then.
    latest_call: Option<u64>,
    was_open: bool,
}

#[derive(Clone, Default)]
pub struct PhaseSums {
    by_node: FxHashMap<Address, OfNode>,
    /// Once there is no room for its paths: each site's calls, self time and measures.
    by_site: Option<FxHashMap<Address, (&'static Node, Reading)>>,
}

impl PhaseSums {
    pub fn nodes(&self) -> usize {
        self.by_node.len()
    }

    /// About how many rows it makes.
    pub fn paths(&self) -> usize {
        self.by_node.values().map(|own| own.node.path).collect::<FxHashSet<u64>>().len()
    }

    pub fn is_by_site(&self) -> bool {
        self.by_site.is_some()
    }

    #[inline]
    fn of(&mut self, lane: usize, node: &'static Node) -> &mut OfNode {
        let empty = || OfNode {
            lane,
            node,
            reading: Reading::default(),
            latest_call: None,
            was_open: false,
        };
        self.by_node.entry(address(node)).or_insert_with(empty)
    }

    /// The phase begins during a call of this node, which counts once however often that happens.
    pub fn add_open_call(&mut self, lane: usize, live: &Live) {
        let own = self.of(lane, live.node);
        if own.latest_call.replace(live.calls.calls) != Some(live.calls.calls) {
            self.add(lane, live, Difference { calls: live.calls.of_open_call(), amounts: None });
        }
    }

    #[inline]
    pub fn add(&mut self, lane: usize, live: &Live, more: Difference) {
        self.add_to(lane, live.node, (live.calls.calls, live.is_open), more);
    }

    #[inline]
    fn add_to(
        &mut self,
        lane: usize,
        node: &'static Node,
        (call, is_open): (u64, bool),
        more: Difference,
    ) {
        let is_by_site = self.is_by_site();
        if is_by_site {
            self.add_to_site(node, more);
        }
        if !is_by_site || is_open {
            let own = self.of(lane, node);
            (own.latest_call, own.was_open) = (Some(call), is_open);
            (!is_by_site).then(|| own.reading.add(more));
        }
    }

    /// Adds what has happened since, which all open phases share.
    pub fn absorb(&mut self, later: &PhaseSums) {
        if let Some(sites) = &later.by_site {
            (!self.is_by_site()).then(|| self.fold());
            let own = self.by_site.get_or_insert_default();
            for (&site, (node, reading)) in sites {
                own.entry(site)
                    .or_insert_with(|| (node, Reading::default()))
                    .1
                    .add(reading.as_difference());
            }
        }
        for own in later.by_node.values() {
            let state = (own.latest_call.unwrap_or(0), own.was_open);
            self.add_to(own.lane, own.node, state, own.reading.as_difference());
        }
    }

    #[inline]
    pub fn fold_beyond(&mut self, nodes: usize) {
        (self.nodes() > nodes).then(|| self.fold());
    }

    /// Forgets the paths, and keeps what a flat table needs.
    pub fn fold(&mut self) {
        self.by_site.get_or_insert_default();
        for OfNode { node, reading, .. } in std::mem::take(&mut self.by_node).into_values() {
            self.add_to_site(node, reading.as_difference());
        }
    }

    /// A node's time is its region's self time, and is taken from that of the call around it. A wait
    /// for jobs is no one's.
    fn add_to_site(&mut self, node: &'static Node, Difference { calls, amounts }: Difference) {
        let is_region = |node: &&Node| node.is_frame() && node.site.source.scope != Scope::Fork;
        let mut add = |node: &'static Node, (calls, amounts): (Calls, Option<&Amounts>)| {
            if let Some((sites, region)) = self.by_site.as_mut().zip(node.lineage().find(is_region))
            {
                sites
                    .entry(address(region.site))
                    .or_insert_with(|| (region, Reading::default()))
                    .1
                    .add(Difference { calls, amounts });
            }
        };
        let is_timed = |node: &&Node| node.is_frame() && !matches!(node.role, Role::Hidden);
        let time = Calls { cycles: calls.cycles, ..Calls::default() };
        match node.role {
            Role::Job { .. } => add(node, (time, amounts)),
            _ if is_region(&node) && is_timed(&node) => add(node, (calls, amounts)),
            Role::Hidden => {}
            _ => add(node, (Calls::default(), amounts)),
        }
        if let Some(around) = node.chain().skip(1).find(is_timed)
            && is_timed(&node)
            && !around.is_fork()
        {
            add(around, (Calls::default() - time, None));
        }
    }

    pub fn ledger(&self, number: usize, lane: &Lane) -> Ledger {
        let of_lane =
            || self.by_node.values().filter(|own| own.lane == number && !self.is_by_site());
        let mut above: FxHashMap<Address, &'static Node> = FxHashMap::default();
        // A call that has moved may be counted where it began.
        for first in
            of_lane().flat_map(|own| [own.node.parent, lane.moves.began_in(own.node)]).flatten()
        {
            for node in first.chain() {
                let is_known = self.by_node.contains_key(&address(node));
                if is_known || above.insert(address(node), node).is_some() {
                    break;
                }
            }
        }
        let idle = above.into_values().map(|node| Entry { node, reading: Reading::default() });
        let busy = of_lane().map(|own| Entry { node: own.node, reading: own.reading.clone() });
        let mut entries: Vec<Entry> = busy.chain(idle).collect();
        entries.order_by_key(|entry| entry.node.index);
        Ledger(entries)
    }

    /// A row at the top for each site, if the paths have been folded.
    pub fn add_site_rows(&self, rows: &mut Rows) {
        for &(node, ref reading) in self.by_site.iter().flat_map(FxHashMap::values) {
            let (site, Calls { calls, cycles, ticked }) =
                (rows.site_of(node), reading.calls.at_least_zero());
            let ns = rows.ns(cycles);
            let mut stats = Stats {
                calls: calls.into(),
                total_ns: ns.into(),
                self_ns: ns.into(),
                wall: Spread::of(rows.rank, ns),
                threads: 1,
                error_ns: (ticked.calls > 0).then(|| Sum::from(rows.ns(ticked.error))),
                ..Stats::default()
            };
            add_measures(&mut stats, node, None, reading);
            let row = rows.tree.row(Key { site, fold: Some(Fold::Paths), ..Key::default() });
            rows.tree.rows[row].stats.merge(&stats, Join::InTurn);
        }
    }
}
