//! Finds and makes the nodes of a lane, within the limits on its tree.

use super::hot;
use super::key::{key, mix};
use super::lane::Lane;
use super::node::{Entry, Node, Role, STRUCTURE};
use super::site::{Body, Fork, Name, Scope, Site, Status};
use crate::profile::{Fold, Kind};
use crate::values::Value;
use std::cell::Cell;

pub const MAX_DEPTH: u32 = 512;
/// For one site under one parent.
pub const MAX_LABEL_VALUES: u32 = 10_000;
/// For one thread.
pub const MAX_PATHS: u32 = 500_000;

static THREAD: Site = Site::built_in(Kind::Thread, Name::Label, Scope::Block);

/// Sets a node with a special role apart from the plain one of the same site.
fn salted(key: u64, salt: u64) -> u64 {
    mix(mix(0x510e_527f_ade6_82d1, salt), key)
}

pub enum Found {
    ToOpen(&'static Node),
    /// The call is inside one that is past the limit, which holds its time.
    ToCount(&'static Node),
}

impl Lane {
    /// The node for a call of `site` under `parent`.
    pub fn child(&self, parent: &'static Node, site: &'static Site, labels: &[Value]) -> Found {
        site.number();
        if let Some(node) = parent.children.find(site, key(labels), labels) {
            return Found::ToOpen(node);
        }
        let folded =
            |parent, fold| self.node(parent, site, salted(0, fold as u64), &[], Role::Folded(fold));
        let role = if site.status() == Status::Hidden { Role::Hidden } else { Role::Region };
        match (parent.role, parent.parent) {
            (Role::Folded(fold @ (Fold::Depth | Fold::Paths)), Some(above)) => {
                Found::ToCount(folded(above, fold))
            }
            _ if parent.nesting >= MAX_DEPTH => Found::ToOpen(folded(parent, Fold::Depth)),

            _ if self.node_count.get() >= MAX_PATHS => Found::ToOpen(folded(parent, Fold::Paths)),
            _ if labels.is_empty() => Found::ToOpen(self.node(parent, site, 0, &[], role)),
            _ => Found::ToOpen(self.labelled(parent, site, labels, role)),
        }
    }

    fn labelled(
        &self,
        parent: &'static Node,
        site: &'static Site,
        labels: &[Value],
        role: Role,
    ) -> &'static Node {
        let excess = self.node(
            parent,
            site,
            salted(0, Fold::Labels as u64),
            &[],
            Role::Folded(Fold::Labels),
        );
        if excess.values.get() >= MAX_LABEL_VALUES {
            return excess;
        }
        excess.values.set(excess.values.get() + 1);
        self.node(parent, site, key(labels), labels, role)
    }

    /// The node under `parent` that corresponds to `other`, which may be another lane's.
    pub fn twin(&self, parent: &'static Node, other: &Node) -> &'static Node {
        self.node(parent, other.site, other.key, other.labels, other.role)
    }

    pub fn continuation(&self, parent: &'static Node, began_in: &Node) -> &'static Node {
        self.node(
            parent,
            began_in.site,
            salted(key(began_in.labels), 3),
            began_in.labels,
            Role::Continued,
        )
    }

    pub fn anchor(
        &self,
        parent: &'static Node,
        origin: &'static Node,
        entry: Entry,
    ) -> &'static Node {
        let key = salted(origin.path, 4 + entry as u64);
        self.node(parent, &STRUCTURE, key, &[], Role::Anchor(origin, entry))
    }

    pub fn thread_row(&self, name: &str) -> &'static Node {
        THREAD.number();
        let labels = [Value::Text(name)];
        let known = self.root.children.find(&THREAD, key(&labels), &labels);
        known.unwrap_or_else(|| self.labelled(self.root, &THREAD, &labels, Role::Thread))
    }

    fn node(
        &self,
        parent: &'static Node,
        site: &'static Site,
        key: u64,
        labels: &[Value],
        role: Role,
    ) -> &'static Node {
        if let Some(node) = parent.children.find(site, key, labels) {
            return node;
        }
        let (path, nesting) = match role {
            Role::Anchor(origin, _) => (origin.path, origin.nesting),
            Role::Hidden => (parent.path, parent.nesting + 1),
            _ => (mix(mix(mix(parent.path, site.hash()), key), 0), parent.nesting + 1),
        };
        let back = match parent.role {
            Role::Anchor(_, Entry::Adopted | Entry::Inferred) => parent.back,
            _ => parent,
        };
        let labels = self.arena.keep_each(labels.len(), |at| self.keep_label(labels[at]));
        let (parent_link, fork, index) = (Some(parent), fork(parent, site), self.node_count.get());
        let review_at = Cell::new(hot::first_review(site, fork));
        let node = self.arena.keep(Node {
            site,
            key,
            labels,
            role,
            path,
            nesting,
            back,
            fork,
            index,
            review_at,
            parent: parent_link,
            ..Node::root()
        });
        self.node_count.set(index + 1);
        self.newest.replace(node).next.set(node);
        parent.children.insert(node, &self.arena);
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

/// The body of the function that a node's regions are in.
pub fn enclosing_body(node: &'static Node) -> Option<&'static Body> {
    let own_frames = node.chain().take_while(|node| node.is_frame());
    own_frames.filter_map(|node| node.site.source.body.as_ref()).next()
}

/// A `region!` forks if its function does so while it is open.
fn fork(parent: &'static Node, site: &Site) -> Fork {
    let around = || enclosing_body(parent).filter(|body| body.around.contains(&site.source.word));
    site.source.body.as_ref().or_else(around).map_or(Fork::None, |body| body.fork)
}
