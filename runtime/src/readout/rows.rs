//! Finds the row of the profile at which a node of any lane stands.

use crate::profile::{self, Fold, Identity, Key, Label, Profile, RowId, SiteId, Tree, TreeBuilder};
use crate::region::Recorder;
use crate::site::{self, Name, Scope, Site, Status};
use crate::tree::{Cycles, Node, Role};
use rustc_hash::FxHashMap;
use std::collections::{HashMap, HashSet};
use std::ptr;

/// The rows and sites of one profile, while it is being taken.
pub struct Rows {
    pub recorder: &'static Recorder,
    pub rank: u32,
    pub now: Cycles,
    pub tree: TreeBuilder,
    pub ns_per_cycle: f64,
    /// Not the counter's, which keeps one rate whatever the processor's speed.
    pub processor_cycle_ns: f64,
    pub has_folded_a_phase: bool,
    sites: Vec<profile::Site>,
    by_identity: HashMap<Identity, SiteId>,
    by_address: FxHashMap<*const Site, SiteId>,
    /// What [`Rows::row_of`] has found in the present tree.
    by_node: FxHashMap<*const Node, RowId>,
    shown_continuations: HashSet<*const Node>,
}

fn is_continued(node: &Node) -> bool {
    matches!(node.role, Role::Continued)
}

impl Rows {
    /// A moved call that is still open has a row, as its guard may yet end it. But it was forgotten
    /// if the same site has left another open, as in a loop, or if the program `has_returned` and
    /// has only moved calls open.
    pub fn new(recorder: &'static Recorder, rank: u32, has_returned: bool) -> Self {
        let mut shown_continuations = HashSet::new();
        for lane in recorder.lanes() {
            let are_forgotten = has_returned && lane.tree.current().frames().all(is_continued);
            let moved = || lane.tree.nodes().filter(|node| is_continued(node));
            let is_in_doubt = |node: &&Node| {
                (node.is_running() || node.is_suspended()) && !lane.moves.is_confirmed(node)
            };
            let in_doubt: Vec<&Node> = moved().filter(is_in_doubt).collect();
            for node in moved() {
                let is_alone =
                    || in_doubt.iter().filter(|other| ptr::eq(other.site, node.site)).count() == 1;
                if lane.moves.is_confirmed(node)
                    || (is_in_doubt(&node) && is_alone() && !are_forgotten)
                {
                    shown_continuations.insert(ptr::from_ref(node));
                }
            }
        }
        Rows {
            recorder,
            rank,
            now: recorder.clock.now(),
            tree: TreeBuilder::default(),
            ns_per_cycle: recorder.clock.ns_per_cycle(),
            processor_cycle_ns: recorder.clock.machine.processor_cycle_ns(),
            has_folded_a_phase: false,
            sites: Vec::new(),
            by_identity: HashMap::new(),
            by_address: FxHashMap::default(),
            by_node: FxHashMap::default(),
            shown_continuations,
        }
    }

    pub fn ns(&self, cycles: Cycles) -> u64 {
        (cycles as f64 * self.ns_per_cycle).round() as u64
    }

    /// Since the latest reset.
    pub fn elapsed(&self) -> Cycles {
        self.now.saturating_sub(self.recorder.clock.reset_at())
    }

    /// Whether the filter lets its site through.
    pub fn is_recorded(&self, node: &Node) -> bool {
        self.recorder.status(node.site) == Status::Recorded
    }

    /// Whether a node has a row of its own. The others pass their children on to their parent.
    pub fn is_shown(&self, node: &Node) -> bool {
        match node.role {
            Role::Region | Role::Thread => true,
            Role::Folded(_) => self.is_recorded(node) && node.site.source.scope != Scope::Fork,
            Role::Continued => self.shown_continuations.contains(&ptr::from_ref(node)),
            Role::Root | Role::Anchor { .. } | Role::Hidden => false,
            Role::Wait | Role::Spawn | Role::Job { .. } => false,
        }
    }

    /// Whether its time counts as its own. That of any other node is its parent's.
    pub fn is_timed(&self, node: &Node) -> bool {
        matches!(node.role, Role::Wait | Role::Job { .. })
            || (self.is_shown(node) && !matches!(node.role, Role::Thread))
    }

    fn describe(&self, site: &Site) -> profile::Site {
        site.describe(self.recorder.settings.get())
    }

    fn site_id(&mut self, site: profile::Site) -> SiteId {
        *self.by_identity.entry(site.identity()).or_insert_with(|| {
            self.sites.push(site);
            self.sites.len() - 1
        })
    }

    pub fn site_of(&mut self, node: &Node) -> SiteId {
        let address = ptr::from_ref(node.site);
        match (&node.site.source.name, self.by_address.get(&address)) {
            (Name::Label, _) => {
                let name = node.labels.first().map_or_else(|| "…".to_owned(), ToString::to_string);
                self.site_id(profile::Site { name, ..self.describe(node.site) })
            }
            (_, Some(&site)) => site,
            (_, None) => {
                let site = self.site_id(self.describe(node.site));
                *self.by_address.entry(address).or_insert(site)
            }
        }
    }

    /// The row of a node that is shown, given that of its parent.
    pub fn row(&mut self, parent: Option<RowId>, node: &Node) -> RowId {
        let (source, site) = (&node.site.source, self.site_of(node));
        let labels = source
            .labels
            .iter()
            .zip(node.labels)
            .map(|(name, value)| Label { name: name.to_string(), value: value.to_string() });
        let fold = match node.role {
            Role::Folded(fold) => Some(fold),
            _ => (node.labels.len() < source.labels.len()).then_some(Fold::Labels),
        };
        self.tree.row(Key { parent, site, labels: labels.collect(), fold })
    }

    /// `None` at the top.
    pub fn row_of(&mut self, node: &'static Node) -> Option<RowId> {
        let (mut unknown, mut row) = (Vec::new(), None);
        for node in node.lineage().filter(|node| self.is_shown(node)) {
            row = self.by_node.get(&ptr::from_ref(node)).copied();
            match row {
                Some(_) => break,
                None => unknown.push(node),
            }
        }
        unknown.into_iter().rev().fold(row, |parent, node| {
            let row = self.row(parent, node);
            Some(*self.by_node.entry(node).or_insert(row))
        })
    }

    pub fn is_a_thread(&self, row: RowId) -> bool {
        self.sites[self.tree.rows[row].key.site].kind == profile::Kind::Thread
    }

    pub fn take_tree(&mut self) -> Tree {
        self.by_node = FxHashMap::default();
        std::mem::take(&mut self.tree).rows
    }

    /// The sites, with those that never ran, and the tree.
    pub fn finish(mut self) -> Profile {
        for site in site::listed() {
            if !self.by_address.contains_key(&ptr::from_ref(site)) {
                self.site_id(self.describe(site));
            }
        }
        Profile { paths: self.take_tree(), sites: self.sites, ..Profile::default() }
    }
}
