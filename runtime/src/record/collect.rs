//! Turns the lanes into one tree.

use super::devices::DEVICE_TIME;
use super::hot::Hot;
use super::lane::Lane;
use super::ledger::{Field, Ledger, Reading};
use super::messages::MESSAGE_BYTES;
use super::node::{Entry, Node, RESET_AT, Role};
use super::site::{self, Name, Site, Status};
use super::waiting::{Visit, Waiting};
use super::{steps, timeline};
use crate::clock::{self, Cycles};
use crate::profile::{
    self, Identity, Join, Key, Kind, Profile, RowId, SiteId, Spread, Stats, Tree, TreeBuilder, Work,
};
use crate::sorting::Sorting;
use std::collections::HashMap;
use std::ptr;
use std::sync::atomic::Ordering::Relaxed;

/// What a region costs, in readings of the counter, as `cargo xtask bench` measures it.
const PRECISE_COST: f64 = 2.0;
const HOT_COST: f64 = 0.25;
/// How far off the counter may be for one call, in the same unit.
const BLUR: f64 = 2.5;

pub struct Collector {
    pub rank: u32,
    pub now: Cycles,
    /// Of the lanes that were added last: the most time that one spent in communication.
    pub comm_ns: u64,
    ns_per_cycle: f64,
    reading_ns: f64,
    sites: Vec<profile::Site>,
    by_identity: HashMap<Identity, SiteId>,
    by_address: HashMap<*const Site, SiteId>,
    tree: TreeBuilder,
}

/// Whether a node has a row of its own. The others pass their children on to their parent.
fn is_shown(node: &Node) -> bool {
    match node.role {
        Role::Region | Role::Thread => true,
        Role::Folded(_) => node.site.status() == Status::Recorded,
        Role::Continued => node.confirmed.load(Relaxed),
        Role::Root | Role::Anchor(..) | Role::Hidden => false,
    }
}

/// An estimate's error grows as the root of its calls, so a part of the run has more than its share.
fn error(node: &Node, reading: &Reading) -> Cycles {
    let of_part = |hot: &Hot| {
        hot.error.get() as f64
            * (reading[Field::TickedCalls] as f64 / hot.calls.get().max(1) as f64).sqrt()
    };
    reading[Field::Error].max(node.hot.get().map_or(0.0, of_part) as Cycles)
}

/// A node's time, made to fit its children's.
#[derive(Clone, Copy, Default)]
struct Fit {
    total: f64,
    /// The part that the counter vouches for.
    certain: f64,
    children: f64,
    certain_children: f64,
    is_needed: bool,
}

/// Estimates give way where they would exceed a parent, and rise where they are below a child.
fn fit(nodes: &[&'static Node], readings: &[Reading], elapsed: Cycles) -> Vec<Fit> {
    let mut fits = vec![Fit::default(); nodes.len()];
    for (index, (node, reading)) in nodes.iter().zip(readings).enumerate().rev() {
        let own = &mut fits[index];
        own.is_needed |= *reading != Reading::default() && node.site.kind != Kind::Thread;
        let is_timed = is_shown(node) && node.site.kind != Kind::Thread;
        let measured = (reading[Field::Cycles] as f64).max(own.certain_children);
        own.total = if is_timed { measured } else { own.children };
        own.certain = if is_timed && reading[Field::TickedCalls] == 0 {
            own.total
        } else {
            own.certain_children
        };
        let own = *own;
        if let Some(parent) = node.parent.map(|parent| &mut fits[parent.index as usize]) {
            parent.children += own.total;
            parent.certain_children += own.certain;
            parent.is_needed |= own.is_needed;
        }
    }
    if let Some(root) = fits.first_mut() {
        root.total = root.total.min(elapsed as f64).max(root.certain);
    }
    for (index, node) in nodes.iter().enumerate() {
        if let Some(parent) = node.parent.map(|parent| fits[parent.index as usize])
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

impl Collector {
    pub fn new(rank: u32, now: Cycles) -> Self {
        Collector {
            rank,
            now,
            comm_ns: 0,
            ns_per_cycle: clock::ns_per_cycle(),
            reading_ns: clock::reading_ns(),
            sites: Vec::new(),
            by_identity: HashMap::new(),
            by_address: HashMap::new(),
            tree: TreeBuilder::default(),
        }
    }

    pub fn ns(&self, cycles: Cycles) -> u64 {
        (cycles as f64 * self.ns_per_cycle).round() as u64
    }

    fn site_id(&mut self, site: profile::Site) -> SiteId {
        *self.by_identity.entry(site.identity()).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() - 1
        })
    }

    fn row(&mut self, parent: Option<RowId>, node: &Node) -> RowId {
        let (source, address) = (&node.site.source, ptr::from_ref(node.site));
        let site = match (&source.name, self.by_address.get(&address)) {
            (Name::Label, _) => {
                let name = node.labels.first().map_or_else(|| "…".to_owned(), ToString::to_string);
                self.site_id(profile::Site { name, ..node.site.describe() })
            }
            (_, Some(&site)) => site,
            (_, None) => {
                let site = self.site_id(node.site.describe());
                *self.by_address.entry(address).or_insert(site)
            }
        };
        let labels = source.labels.iter().zip(node.labels).map(|(name, value)| profile::Label {
            name: name.to_string(),
            value: value.to_string(),
        });
        let fold = if let Role::Folded(fold) = node.role { Some(fold) } else { None };
        self.tree.row(Key { parent, site, labels: labels.collect(), fold })
    }

    /// The row at which a node of any lane stands; `None` at the top.
    pub fn row_of(&mut self, node: &'static Node) -> Option<RowId> {
        let lineage: Vec<&Node> = node.lineage().filter(|node| is_shown(node)).collect();
        lineage.into_iter().rev().fold(None, |parent, node| Some(self.row(parent, node)))
    }

    /// Returns how many lanes had anything to show.
    pub fn add_lanes(&mut self, ledger: &Ledger) -> u32 {
        let (mut waiting, mut threads) = (Waiting::default(), 0);
        self.comm_ns = 0;
        for (index, lane) in Lane::all().enumerate() {
            let readings: Vec<Reading> =
                ledger.lane(index).iter().map(|reading| reading.at_least_zero()).collect();
            let mut by_row: HashMap<RowId, Stats> = HashMap::new();
            self.add_lane(lane, &readings, &mut by_row, &mut waiting);
            threads += u32::from(by_row.values().any(|stats| stats.threads > 0));
            for (row, stats) in by_row {
                self.tree.rows[row].stats.merge(&stats, Join::Threads);
            }
            waiting.next_thread();
        }
        waiting.subtract_from(&mut self.tree.rows);
        threads
    }

    fn add_lane(
        &mut self,
        lane: &Lane,
        readings: &[Reading],
        by_row: &mut HashMap<RowId, Stats>,
        waiting: &mut Waiting,
    ) {
        let nodes: Vec<&Node> = lane.nodes().take(readings.len()).collect();
        let fits = fit(&nodes, readings, self.now.saturating_sub(RESET_AT.get()));
        let is_worker = lane.has_been_worker.load(Relaxed);
        let mut rows: Vec<Option<RowId>> = vec![None; nodes.len()];
        let mut comm_ns = 0;
        for (index, &node) in nodes.iter().enumerate().filter(|&(index, _)| fits[index].is_needed) {
            let parent = node.parent.unwrap_or(node);
            let parent_row = rows[parent.index as usize];
            rows[index] = match node.role {
                Role::Anchor(origin, _) => self.row_of(origin),
                _ if is_shown(node) => Some(self.row(parent_row, node)),
                _ => parent_row,
            };
            let Some(row) = rows[index] else { continue };
            let mut stats = self.stats(node, &readings[index], &fits[index]);
            let total_ns = self.ns(fits[index].total as Cycles);
            // Work is declared where a call begins, and belongs where the call is counted.
            if let Some(heir) =
                node.heir.get().filter(|_| node.calls.get() == 0).and_then(|heir| self.row_of(heir))
            {
                let (work, message_bytes) =
                    (std::mem::take(&mut stats.work), stats.message_bytes.take());
                let inherited =
                    Stats { work, message_bytes, unit: stats.unit.clone(), ..Stats::default() };
                by_row.entry(heir).or_default().merge(&inherited, Join::InTurn);
            }
            if let Role::Anchor(origin, _) = node.role {
                if origin.site.kind == Kind::Thread && total_ns > 0 {
                    let threads = readings
                        .get(origin.index as usize)
                        .filter(|_| ptr::eq(origin.back, lane.root));
                    let calls = threads
                        .filter(|_| !by_row.contains_key(&row))
                        .map_or(0, |own| own[Field::Calls]);
                    stats = Stats { calls: calls.into(), ..self.timed(total_ns, 0, stats) };
                }
                waiting.visit(Visit { row, below: parent_row, busy_ns: total_ns, is_worker });
            } else if is_shown(node) {
                let is_guest = matches!(parent.role, Role::Anchor(origin, _) if origin.path != parent.back.path);
                waiting.ran(row, total_ns, is_guest, is_worker);
                if node.is_outermost_comm() {
                    comm_ns += total_ns;
                }
            }
            by_row.entry(row).or_default().merge(&stats, Join::InTurn);
        }
        self.comm_ns = self.comm_ns.max(comm_ns);
    }

    fn timed(&self, total_ns: u64, self_ns: u64, rest: Stats) -> Stats {
        let wall = Spread::of(self.rank, total_ns);
        Stats { total_ns: total_ns.into(), self_ns: self_ns.into(), wall, threads: 1, ..rest }
    }

    fn stats(&self, node: &'static Node, reading: &Reading, fit: &Fit) -> Stats {
        let sum = |field| profile::Sum::from(reading[field]);
        let mut stats = Stats {
            allocations: sum(Field::Allocations),
            allocated_bytes: sum(Field::AllocatedBytes),
            ..Stats::default()
        };
        if node.site.status() != Status::Recorded {
            return stats;
        }
        let declared =
            |bit: u8, field| (node.declared.load(Relaxed) >> bit & 1 == 1).then(|| sum(field));
        stats.work = Work {
            items: declared(0, Field::Items),
            bytes: declared(1, Field::Bytes),
            flops: declared(2, Field::Flops),
        };
        stats.message_bytes = declared(MESSAGE_BYTES as u8, Field::MessageBytes);
        stats.device_ns = declared(DEVICE_TIME, Field::DeviceNs);
        stats.unit = node.unit.get().copied().or(node.site.source.unit).map(str::to_owned);
        if !is_shown(node) {
            return stats;
        }
        let (total_ns, ticked) = (self.ns(fit.total as Cycles), reading[Field::TickedCalls]);
        let open = self.now.saturating_sub(node.began.get().max(RESET_AT.get()));
        let longest = node.longest.get().max(if node.watch.is_running() { open } else { 0 });
        let precise = reading[Field::Calls].saturating_sub(ticked);
        // The counter blurs a tiny call too: the processor overlaps its work with the readings.
        let blur_ns = (precise as f64 * BLUR * self.reading_ns) as u64;
        let stats = Stats {
            calls: sum(Field::Calls),
            max_ns: self.ns(longest).min(total_ns),
            error_ns: (ticked > 0).then(|| (self.ns(error(node, reading)) + blur_ns).max(1).into()),
            cost_ns: ((precise as f64 * PRECISE_COST + ticked as f64 * HOT_COST) * self.reading_ns)
                as profile::Sum,
            inferred: node
                .parent
                .is_some_and(|parent| matches!(parent.role, Role::Anchor(_, Entry::Inferred))),
            ..stats
        };
        self.timed(total_ns, self.ns((fit.total - fit.children).max(0.0) as Cycles), stats)
    }

    pub fn bucket(&mut self, bucket: steps::Bucket) -> profile::Bucket {
        let has_figures =
            |node: &Node| node.site.status() == Status::Recorded && node.site.kind != Kind::Thread;
        let entry = |steps::Share { node, sums: [calls, cycles, work @ ..] }| {
            let [items, bytes, flops] = work.map(|count| (count > 0).then_some(count.into()));
            let (calls, total_ns) =
                if is_shown(node) { (calls.into(), self.ns(cycles).into()) } else { (0, 0) };
            Some(profile::PathInBucket {
                path: self.row_of(node)?,
                calls,
                total_ns,
                work: Work { items, bytes, flops },
            })
        };
        let entries = bucket
            .shares
            .into_iter()
            .filter(|share| has_figures(share.node))
            .filter_map(entry)
            .collect();
        let mut bucket =
            profile::Bucket { steps: bucket.steps, wall_ns: self.ns(bucket.cycles), entries };
        bucket.tidy();
        bucket
    }

    /// The lane's log, and its open calls up to now. `None` if it has nothing to show.
    pub fn track(&mut self, lane: &Lane, thread: String) -> Option<profile::Track> {
        let (log, reset_at) = (lane.log.get()?, RESET_AT.get());
        let open = lane.peek().frames().filter(|frame| frame.watch.is_running());
        let open = open.map(|node| timeline::Call {
            node,
            start: node.began.get(),
            length: self.now.saturating_sub(node.began.get()),
            message: None,
        });
        let mut calls: Vec<timeline::Call> = open.collect();
        calls.extend(log.copy());
        let mut rows: HashMap<u32, Option<RowId>> = HashMap::new();
        let mut spans = Vec::with_capacity(calls.len());
        for call in
            calls.iter().filter(|call| is_shown(call.node) && call.start + call.length > reset_at)
        {
            let Some(path) = *rows.entry(call.node.index).or_insert_with(|| self.row_of(call.node))
            else {
                continue;
            };
            // Both ends are rounded alike, so that a child never sticks out of its parent.
            let (start_ns, end_ns) =
                (self.ns(call.start.max(reset_at)), self.ns(call.start + call.length));
            spans.push(profile::Span {
                path,
                start_ns,
                duration_ns: end_ns - start_ns,
                message: call.message,
            });
        }
        spans.order_by_key(|span| (span.start_ns, !span.duration_ns, span.path));
        let hot_calls: u64 =
            lane.nodes().filter_map(|node| Some(node.hot.get()?.calls.get())).sum();
        let (left_out, shortest_ns) =
            (log.left_out.get() + hot_calls, self.ns(log.too_short.get()));
        (!spans.is_empty()).then_some(profile::Track { thread, spans, left_out, shortest_ns })
    }

    pub fn take_tree(&mut self) -> Tree {
        std::mem::take(&mut self.tree).rows
    }

    /// The sites, with those that never ran, and the tree.
    pub fn finish(mut self) -> Profile {
        for site in site::listed() {
            if !self.by_address.contains_key(&ptr::from_ref(site)) {
                self.site_id(site.describe());
            }
        }
        Profile { paths: self.take_tree(), sites: self.sites, ..Profile::default() }
    }
}
