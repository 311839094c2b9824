//! What the text of a region's function says of the work that it hands to rayon.

use crate::site::{Body, Fork, Site};
use crate::tree::{Node, OwnNode, Shortcut};
use std::ptr;

/// The body of the function that a node's regions are in.
fn enclosing_body(node: &'static Node) -> Option<&'static Body> {
    let own_frames = node.chain().take_while(|node| node.is_frame());
    own_frames.filter_map(|node| node.site.source.body.as_ref()).next()
}

/// A `region!` forks if its function does so while it is open.
pub fn fork(node: &Node) -> Fork {
    let source = &node.site.source;
    let around = || enclosing_body(node.parent?).filter(|body| body.around.contains(&source.word));
    source.body.as_ref().or_else(around).map_or(Fork::None, |body| body.fork)
}

/// Workers have to hear of each call of a node that forks, so such a node gets no shortcut.
#[inline]
pub fn forks(node: &OwnNode) -> bool {
    node.shortcut() == Shortcut::None && fork(node) != Fork::None
}

/// Whether the site is in a list of the function that `frame` is in. In a function that forks, its
/// own name more likely means another type's method.
pub fn mentions(frame: &'static Node, site: &Site, list: fn(&Body) -> &[u32]) -> bool {
    enclosing_body(frame).is_some_and(|body| {
        let is_itself = site.source.body.as_ref().is_some_and(|own| ptr::eq(own, body));
        list(body).contains(&site.source.word)
            && (!is_itself || body.recurses || body.fork == Fork::None)
    })
}

/// Whether the region forks and its text names the site in the parallel part.
pub fn names(frame: &'static Node, site: &Site) -> bool {
    fork(frame) != Fork::None && mentions(frame, site, |body| body.forked)
}

/// Whether the region's caller passed it a closure that names the site.
pub fn was_handed(frame: &'static Node, site: &Site) -> bool {
    let mut functions =
        frame.lineage().filter_map(|node| Some((node.site, node.site.source.body.as_ref()?)));
    functions.next().zip(functions.next()).is_some_and(|((taker, _), (_, caller))| {
        !ptr::eq(taker, site)
            && caller
                .handed
                .contains(&(u64::from(taker.source.word) << 32 | u64::from(site.source.word)))
    })
}
