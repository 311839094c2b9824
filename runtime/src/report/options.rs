//! How a text report looks.

use crate::profile::outline::Order;
use crate::settings::View;

/// They apply to the text report only. The other formats hold everything.
#[derive(Clone, Debug)]
pub struct Options {
    pub views: Vec<View>,
    /// `None` sorts the tree by total time and the flat tables by self time.
    pub order: Option<Order>,
    pub depth: usize,
    /// Rows under this part of the run are folded. `None` is 1%, once a table gets long.
    pub threshold: Option<f64>,
    /// Whether the profile is only a part of the run.
    pub is_focused: bool,
    pub colour: bool,
    /// Warnings that the reader has just seen.
    pub said: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            views: vec![View::Auto],
            order: None,
            depth: usize::MAX,
            threshold: None,
            is_focused: false,
            colour: false,
            said: Vec::new(),
        }
    }
}

pub fn wants_colour(is_terminal: bool) -> bool {
    let variable = |name| std::env::var_os(name).unwrap_or_default();
    is_terminal && variable("NO_COLOR").is_empty() && variable("TERM") != "dumb"
}
