//! A tree: its nodes, which of them is current, and the limits within which it grows.

use super::arena::Arena;
use super::children::{Children, NoChildren};
use super::key::{key, mix};
use super::node::{Arrival, Node, OwnNode, Role, STRUCTURE};
use super::table::{OwnSideTable, SideTable};
use crate::profile::{Fold, Kind};
use crate::site::{Name, Numbering, Scope, Site};
use crate::values::Value;
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

pub const MAX_DEPTH: u32 = 512;
/// For one site under one parent.
const MAX_LABEL_VALUES: u32 = 10_000;
/// For one thread.
const MAX_PATHS: u32 = 500_000;

static THREAD: Site = Site::built_in(Kind::Thread, Name::Label, Scope::Block);

pub enum Found {
    ToOpen(&'static OwnNode),
    /// The call is inside one that is past the limit, which holds its time.
    ToCount(&'static OwnNode),
}

pub struct Tree {
    current: &'static AtomicPtr<OwnNode>,
    nodes: SideTable<Node>,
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
        self.nodes.slots().map_while(|node| node)
    }
}

pub struct OwnTree {
    current: AtomicPtr<OwnNode>,
    pub root: &'static OwnNode,
    latest_serial: Cell<u64>,
    nodes: OwnSideTable<Node>,
    node_count: Cell<u32>,
    no_children: &'static NoChildren<OwnNode>,
    arena: &'static Arena,
    numbering: &'static Numbering,
}

/// Sets a node with a special role apart from the plain one of the same site.
fn salted(key: u64, salt: u64) -> u64 {
    mix(mix(0x510e_527f_ade6_82d1, salt), key)
}

impl OwnTree {
    pub fn new(arena: &'static Arena, numbering: &'static Numbering) -> Self {
        let (no_children, nodes) = (arena.keep(NoChildren::new()), OwnSideTable::new(arena));
        let root = arena.keep(OwnNode::new(Node::root(), None, Children::new(no_children)));
        nodes.set(root, &**root);
        let current = AtomicPtr::new(ptr::from_ref(root).cast_mut());
        let (latest_serial, node_count) = (Cell::new(0), Cell::new(1));
        OwnTree { current, root, latest_serial, nodes, node_count, no_children, arena, numbering }
    }

    pub fn shared(&'static self) -> Tree {
        Tree { current: &self.current, nodes: self.nodes.shared() }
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
        if let Some(node) = parent.find(site, key(labels), labels) {
            return Found::ToOpen(node);
        }
        match (parent.role, parent.own_parent) {
            (Role::Folded(fold @ (Fold::Depth | Fold::Paths)), Some(above)) => {
                Found::ToCount(self.folded(above, site, fold))
            }
            (
                Role::Job {
                    origin: &Node { role: Role::Folded(fold @ (Fold::Depth | Fold::Paths)), .. },
                },
                _,
            ) => Found::ToCount(self.folded(parent, site, fold)),
            _ if parent.depth >= MAX_DEPTH => Found::ToOpen(self.folded(parent, site, Fold::Depth)),
            _ if self.node_count.get() >= MAX_PATHS => {
                Found::ToOpen(self.folded(parent, site, Fold::Paths))
            }
            _ if labels.is_empty() => Found::ToOpen(self.node(parent, site, 0, &[], role)),
            _ => Found::ToOpen(self.labelled(parent, site, labels, role)),
        }
    }

    fn folded(
        &self,
        parent: &'static OwnNode,
        site: &'static Site,
        fold: Fold,
    ) -> &'static OwnNode {
        self.node(parent, site, salted(0, fold as u64), &[], Role::Folded(fold))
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
    pub fn twin(&self, parent: &'static OwnNode, other: &Node) -> &'static OwnNode {
        self.node(parent, other.site, other.key, other.labels, other.role)
    }

    /// Past the limit on a site's label values, it has no labels.
    pub fn continuation(&self, parent: &'static OwnNode, began_in: &Node) -> &'static OwnNode {
        let (site, key, labels) = (began_in.site, salted(began_in.key, 3), began_in.labels);
        parent.find(site, key, labels).unwrap_or_else(|| {
            match labels.is_empty() || self.take_label_value(parent, site) {
                true => self.node(parent, site, key, labels, Role::Continued),
                false => self.node(
                    parent,
                    site,
                    salted(salted(0, Fold::Labels as u64), 3),
                    &[],
                    Role::Continued,
                ),
            }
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
        let key = salted(origin.path, u64::from(layer) << 8 | (4 + arrival as u64));
        self.node(parent, &STRUCTURE, key, &[], Role::Anchor { origin, arrival })
    }

    pub fn job(
        &self,
        parent: &'static OwnNode,
        site: &'static Site,
        origin: &'static Node,
    ) -> &'static OwnNode {
        self.node(parent, site, origin.path, &[], Role::Job { origin })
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
        let address = ptr::from_ref(site).addr() as u64;
        let mut node = Node::root();
        (node.path, node.depth) = match role {
            Role::Anchor { origin, .. } | Role::Job { origin } => (origin.path, origin.depth),
            Role::Hidden => (parent.path, parent.depth + 1),
            _ => (mix(mix(mix(parent.path, address), key), 0), parent.depth + 1),
        };
        (node.site, node.key, node.role, node.parent) = (site, key, role, Some(&**parent));
        node.labels = self.arena.keep_each(labels.len(), |at| self.keep_label(labels[at]));
        node.index = self.node_count.replace(self.node_count.get() + 1);
        let node =
            self.arena.keep(OwnNode::new(node, Some(parent), Children::new(self.no_children)));
        self.nodes.set(node, &**node);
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
