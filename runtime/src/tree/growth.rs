//! A tree: its nodes, which of them is current, and the limits within which it grows.

use super::arena::Arena;
use super::changes::Changes;
use super::children::{Children, NoChildren};
use super::key::{key, mix};
use super::node::{Arrival, Node, OwnNode, Role, STRUCTURE};
use super::table::{OwnSideTable, SideTable};
use crate::profile::{Fold, Kind};
use crate::shared::{Counter, Link};
use crate::site::{Name, Numbering, Scope, Site};
use crate::values::Value;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub const MAX_DEPTH: u16 = 512;
/// For one site under one parent.
const MAX_LABEL_VALUES: u32 = 10_000;
/// When even the process's spare nodes are gone, each site may still have this many in a tree. So a
/// part of the program that first runs late is still timed.
const LAST_NODES: u32 = 8;

static THREAD: Site = Site::built_in(Kind::Thread, Name::Label, Scope::Block);

pub enum Found {
    ToOpen(&'static OwnNode),
    /// The call is past a limit, and the call around it holds its time.
    ToCount(&'static OwnNode),
}

pub struct Tree {
    current: &'static AtomicPtr<OwnNode>,
    pub by_index: SideTable<Node>,
    pub changes: Changes,
    node_count: &'static Counter,
}

impl Found {
    pub fn node(self) -> &'static OwnNode {
        let (Found::ToOpen(node) | Found::ToCount(node)) = self;
        node
    }
}

impl Tree {
    /// The innermost open node.
    pub fn current(&self) -> &'static Node {
        // SAFETY: the owner stores only `&'static OwnNode`, with a release that this load acquires.
        unsafe { OwnNode::shared_half(self.current.load(Acquire)) }
    }

    /// In the order of their indices, so the root is first.
    #[inline]
    pub fn nodes(&self) -> impl Iterator<Item = &'static Node> + use<> {
        self.by_index.slots().iter().map_while(Link::get)
    }

    pub fn node_count(&self) -> usize {
        self.node_count.get() as usize
    }
}

pub struct OwnTree {
    current: AtomicPtr<OwnNode>,
    pub root: &'static OwnNode,
    latest_serial: Cell<u64>,
    nodes: OwnSideTable<Node>,
    node_count: Counter,
    changes: Changes,
    no_children: &'static NoChildren<OwnNode>,
    arena: &'static Arena,
    numbering: &'static Numbering,
}

/// Sets a node with a special role apart from the plain one of the same site.
fn salted(key: u64, salt: u64) -> u64 {
    mix(mix(0x510e_527f_ade6_82d1, salt), key)
}

fn fold_key(fold: Fold) -> u64 {
    salted(0, fold as u64)
}

fn path_of(parent: &Node, site: &Site, key: u64) -> u64 {
    mix(mix(mix(parent.path, ptr::from_ref(site).addr() as u64), key), 0)
}

impl OwnTree {
    pub fn new(arena: &'static Arena, numbering: &'static Numbering) -> Self {
        let (no_children, nodes) = (arena.keep(NoChildren::new()), OwnSideTable::new(arena));
        let (changes, node_count) = (Changes::new(arena), Counter::new());
        let root = arena.keep_made(|| {
            OwnNode::new(Node::root(changes.word_of(0)), None, Children::new(no_children))
        });
        nodes.set(root, &**root);
        let current = AtomicPtr::new(ptr::from_ref(root).cast_mut());
        let latest_serial = Cell::new(0);
        node_count.set(1);
        OwnTree {
            current,
            root,
            latest_serial,
            nodes,
            node_count,
            changes,
            no_children,
            arena,
            numbering,
        }
    }

    pub fn shared(&'static self) -> Tree {
        Tree {
            current: &self.current,
            by_index: self.nodes.shared(),
            changes: self.changes,
            node_count: &self.node_count,
        }
    }

    #[inline(always)]
    pub fn current(&self) -> &'static OwnNode {
        // SAFETY: it only ever holds a `&'static OwnNode` of this tree, whose owner we are.
        unsafe { &*self.current.load(Relaxed) }
    }

    #[inline(always)]
    pub fn set_current(&self, node: &'static OwnNode) {
        self.current.store(ptr::from_ref(node).cast_mut(), Release);
    }

    /// Goes back from `node`, whose call has ended.
    #[inline(always)]
    pub fn go_back(&self, node: &OwnNode) {
        self.set_current(node.back.unwrap_or(self.root));
    }

    #[inline(always)]
    pub fn is_at_root(&self) -> bool {
        ptr::eq(self.current(), self.root)
    }

    /// A number that this tree has not given before.
    #[inline(always)]
    pub fn next_serial(&self) -> u64 {
        self.latest_serial.set(self.latest_serial.get() + 1);
        self.latest_serial.get()
    }

    /// The node for a call of `site` under `parent`. If it is new and within the limits, it gets
    /// this role.
    pub fn child(
        &self,
        parent: &'static OwnNode,
        site: &'static Site,
        labels: &[Value],
        role: Role,
    ) -> Found {
        let key = key(labels);
        if let Some(node) = parent.find(site, key, labels) {
            return Found::ToOpen(node);
        }
        match (parent.role, parent.own_parent) {
            (Role::Folded(fold @ (Fold::Depth | Fold::Paths)), Some(above)) => {
                Found::ToCount(self.past_a_limit(above, site, fold).node())
            }
            (
                Role::Job {
                    origin: &Node { role: Role::Folded(fold @ (Fold::Depth | Fold::Paths)), .. },
                },
                _,
            ) => Found::ToCount(self.past_a_limit(parent, site, fold).node()),
            _ if parent.depth >= MAX_DEPTH => self.past_a_limit(parent, site, Fold::Depth),
            _ if !labels.is_empty() && self.has_all_label_values(parent, site) => {
                Found::ToOpen(self.folded(parent, site, Fold::Labels))
            }
            _ if !self.arena.room.admit(path_of(parent, site, key)) => {
                self.past_a_limit(parent, site, Fold::Paths)
            }
            _ if labels.is_empty() => Found::ToOpen(self.node(parent, site, 0, &[], role)),
            _ => Found::ToOpen(self.labelled(parent, site, labels, role)),
        }
    }

    /// Such nodes have a limit too, or each leaf of a full tree could get one for every site. Past
    /// that, calls are counted in the site's node at the top.
    fn past_a_limit(&self, parent: &'static OwnNode, site: &'static Site, fold: Fold) -> Found {
        if let Some(node) = parent.find(site, fold_key(fold), &[]) {
            return Found::ToOpen(node);
        }
        if !self.arena.room.take_spare() {
            let at_the_top = self.folded(self.root, site, Fold::Paths);
            if at_the_top.values.get() >= LAST_NODES {
                return Found::ToCount(at_the_top);
            }
            at_the_top.values.set(at_the_top.values.get() + 1);
        }
        Found::ToOpen(self.folded(parent, site, fold))
    }

    fn has_all_label_values(&self, parent: &OwnNode, site: &Site) -> bool {
        let others = parent.find(site, fold_key(Fold::Labels), &[]);
        others.is_some_and(|others| others.values.get() >= MAX_LABEL_VALUES)
    }

    fn folded(
        &self,
        parent: &'static OwnNode,
        site: &'static Site,
        fold: Fold,
    ) -> &'static OwnNode {
        self.node(parent, site, fold_key(fold), &[], Role::Folded(fold))
    }

    fn labelled(
        &self,
        parent: &'static OwnNode,
        site: &'static Site,
        labels: &[Value],
        role: Role,
    ) -> &'static OwnNode {
        match self.take_label_value(parent, site) {
            true => self.node(parent, site, key(labels), labels, role),
            false => self.folded(parent, site, Fold::Labels),
        }
    }

    /// Whether another of the site's values may have a node under `parent`.
    fn take_label_value(&self, parent: &'static OwnNode, site: &'static Site) -> bool {
        let values = &self.folded(parent, site, Fold::Labels).values;
        values.replace(MAX_LABEL_VALUES.min(values.get() + 1)) < MAX_LABEL_VALUES
    }

    /// The node under `parent` that is like `other`, which may be another thread's.
    pub fn twin(&self, parent: &'static OwnNode, other: &Node) -> Found {
        match parent.find(other.site, other.key, other.labels) {
            Some(node) => Found::ToOpen(node),
            None if self.arena.room.has_nodes_left() => {
                Found::ToOpen(self.node(parent, other.site, other.key, other.labels, other.role))
            }
            None => self.past_a_limit(parent, other.site, Fold::Paths),
        }
    }

    /// Past the limit on a site's label values, it has no labels. Past the others, there is none.
    pub fn continuation(
        &self,
        parent: &'static OwnNode,
        began_in: &Node,
    ) -> Option<&'static OwnNode> {
        let (site, key, labels) = (began_in.site, salted(began_in.key, 3), began_in.labels);
        parent.find(site, key, labels).or_else(|| {
            let room = self.arena.room;
            (room.admit(path_of(parent, site, key)) || room.take_spare()).then_some(())?;
            Some(match labels.is_empty() || self.take_label_value(parent, site) {
                true => self.node(parent, site, key, labels, Role::Continued),
                false => {
                    self.node(parent, site, salted(fold_key(Fold::Labels), 3), &[], Role::Continued)
                }
            })
        })
    }

    /// Each `layer` has anchors, and so nodes, of its own.
    pub fn anchor(
        &self,
        parent: &'static OwnNode,
        origin: &'static Node,
        arrival: Arrival,
        layer: u32,
    ) -> &'static OwnNode {
        let key = |origin: &Node| salted(origin.path, u64::from(layer) << 8 | (4 + arrival as u64));
        parent.find(&STRUCTURE, key(origin), &[]).unwrap_or_else(|| {
            let origin = self.within_limits(origin);
            self.node(parent, &STRUCTURE, key(origin), &[], Role::Anchor { origin, arrival })
        })
    }

    pub fn job(
        &self,
        parent: &'static OwnNode,
        site: &'static Site,
        origin: &'static Node,
    ) -> &'static OwnNode {
        parent.find(site, origin.path, &[]).unwrap_or_else(|| {
            let origin = self.within_limits(origin);
            self.node(parent, site, origin.path, &[], Role::Job { origin })
        })
    }

    /// The path that a new anchor or job stands for. When there are no nodes left, all the paths
    /// that end in one site share its node at the top.
    fn within_limits(&self, origin: &'static Node) -> &'static Node {
        let room = self.arena.room;
        let is_region = |node: &&Node| node.site.source.scope != Scope::Fork && node.is_frame();
        match (room.has_nodes_left() || room.take_spare(), origin.lineage().find(is_region)) {
            (false, Some(region)) => self.folded(self.root, region.site, Fold::Paths),
            _ => origin,
        }
    }

    pub fn thread_row(&self, name: &str) -> &'static OwnNode {
        let labels = [Value::Text(name)];
        let known = self.root.find(&THREAD, key(&labels), &labels);
        known.unwrap_or_else(|| self.labelled(self.root, &THREAD, &labels, Role::Thread))
    }

    fn node(
        &self,
        parent: &'static OwnNode,
        site: &'static Site,
        key: u64,
        labels: &[Value],
        role: Role,
    ) -> &'static OwnNode {
        if let Some(node) = parent.find(site, key, labels) {
            return node;
        }
        self.numbering.give_hash(site);
        self.arena.room.count_node();
        let (index, depth) = (self.node_count.get() as u32, parent.depth.saturating_add(1));
        let mut node = Node::root(self.changes.word_of(index));
        (node.path, node.depth) = match role {
            Role::Anchor { origin, .. } | Role::Job { origin } => (origin.path, origin.depth),
            Role::Hidden => (parent.path, depth),
            _ => (path_of(parent, site, key), depth),
        };
        (node.site, node.key, node.role, node.parent) = (site, key, role, Some(&**parent));
        node.labels = self.arena.keep_each(labels.len(), |at| self.keep_label(labels[at]));
        node.index = index;
        let node = self
            .arena
            .keep_made(|| OwnNode::new(node, Some(parent), Children::new(self.no_children)));
        self.nodes.set(node, &**node);
        self.node_count.add(1);
        parent.children.insert(node, self.arena);
        node
    }

    fn keep_label(&self, label: Value) -> Value<'static> {
        match label {
            Value::Text(text) => Value::Text(self.arena.keep_text(text)),
            Value::Integer(integer) => Value::Integer(integer),
            Value::Huge(integer) => Value::Huge(integer),
            Value::Bool(flag) => Value::Bool(flag),
            Value::Char(letter) => Value::Char(letter),
        }
    }
}
