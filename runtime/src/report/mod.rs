//! Renders a profile. The running program and the command both come through [`render`].

#![forbid(unsafe_code)]

mod cost;
mod csv;
#[cfg(feature = "cli")]
pub mod diff;
mod folded;
mod hatchet;
mod html;
mod names;
mod table;
mod text;
mod trace;
pub mod units;

pub use cost::{Costly, costly_sites};
pub use names::{Names, printable};
pub use text::text;

use crate::profile::outline::Order;
use crate::profile::{Profile, file};
use crate::settings::{Format, View};
use std::io;

/// How the text report looks. The other formats hold everything.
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

pub fn render(profile: &Profile, format: Format, options: &Options) -> io::Result<String> {
    let mut out = String::new();
    match format {
        Format::Json => file::write(profile, &mut out),
        Format::Text => out = text(profile, options),
        Format::Csv => csv::paths(profile, &mut out),
        Format::StepsCsv => csv::steps(profile, &mut out),
        Format::Html => html::write(profile, &mut out),
        Format::Folded => folded::write(profile, &mut out),
        Format::Hatchet => hatchet::write(profile, &mut out),
        Format::Trace => trace::write(profile, &mut out)?,
    }
    Ok(out)
}
