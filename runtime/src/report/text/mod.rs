//! The text report: a header, then a table for each view.

mod comm;
mod flat;
mod header;
mod labels;
mod memory;
mod ranks;
mod sites;
mod steps;
mod tree;

pub use header::summary;
pub use steps::main_paths;

use super::table::{Style, Table, shorten};
use super::{Names, Options, printable};
use crate::profile::flat::{Line, flatten};
use crate::profile::outline::Outline;
use crate::profile::{Profile, RowId};
use crate::settings::View;

/// A table with no more rows than this is shown whole.
const SHORT: usize = 24;
/// How many rows the tables after the tree get in the default report.
const BRIEF: usize = 6;

/// A report that is being written.
struct Page<'a> {
    profile: &'a Profile,
    options: &'a Options,
    outline: Outline<'a>,
    lines: Vec<Line>,
    names: Names,
    /// Whether the view was not asked for by name. Then it is short, or absent if it has no data.
    brief: bool,
    text: String,
}

pub fn text(profile: &Profile, options: &Options) -> String {
    if profile.ranks.is_empty() {
        return String::new();
    }
    let outline = Outline::new(&profile.paths, options.order.unwrap_or_default());
    let (lines, names) = (flatten(&outline), Names::new(profile));
    let mut page =
        Page { profile, options, outline, lines, names, brief: false, text: String::new() };
    header::write(&mut page);
    for &view in &options.views {
        page.brief = view == View::Auto;
        page.view(view);
    }
    header::write_stops(&mut page);
    page.text
}

impl Page<'_> {
    fn view(&mut self, view: View) {
        match view {
            View::Auto => {
                let all = [
                    View::Tree,
                    View::Labels,
                    View::Phases,
                    View::Steps,
                    View::Ranks,
                    View::Comm,
                    View::Memory,
                ];
                all.into_iter()
                    .filter(|view| !self.options.views.contains(view))
                    .for_each(|view| self.view(view));
            }
            View::None => {}
            View::Tree => tree::write(self),
            View::Flat => flat::write(self),
            View::Labels => labels::write(self),
            View::Phases => flat::write_phases(self),
            View::Steps => steps::write(self),
            View::Ranks => ranks::write(self),
            View::Comm => comm::write(self),
            View::Memory => memory::write(self),
            View::Sites => sites::write(self),
        }
    }

    fn line(&mut self, style: Style, line: &str) {
        self.text.extend([&style.paint(&printable(line), self.options.colour), "\n"]);
    }

    fn gap(&mut self) {
        self.text.push('\n');
    }

    fn table(&mut self, table: &Table) {
        self.text.push_str(&table.render(self.options.colour));
    }

    /// Says why a view that was asked for has nothing to show.
    fn empty(&mut self, why: &str) {
        if !self.brief {
            self.gap();
            self.line(Style::Faint, why);
        }
    }

    /// Below which share the rows of a table of this length are folded.
    fn threshold(&self, rows: usize) -> f64 {
        self.options.threshold.unwrap_or(if rows > SHORT { 0.01 } else { 0.0 })
    }

    /// How many rows of a list to show.
    fn limit(&self) -> usize {
        match self.options.threshold {
            _ if self.brief => BRIEF,
            Some(0.0) => usize::MAX,
            _ => 4 * SHORT,
        }
    }

    /// Says how many rows of a list are past the limit.
    fn more(&mut self, rows: usize) {
        if rows > self.limit() {
            self.line(
                Style::Faint,
                &format!("and {} more", super::units::count((rows - self.limit()) as f64)),
            );
        }
    }

    fn path(&self, id: RowId) -> String {
        let names: Vec<String> =
            self.names.path(&self.profile.paths, id).iter().map(|name| shorten(name, 60)).collect();
        match names.len() {
            ..=12 => names.join(" > "),
            length => {
                format!("{} > … > {}", names[..4].join(" > "), names[length - 7..].join(" > "))
            }
        }
    }

    fn short_path(&self, id: RowId) -> String {
        self.names.short_path(&self.profile.paths, id)
    }

    fn is_threaded(&self) -> bool {
        self.profile.ranks.iter().any(|rank| rank.threads > 1)
    }
}

/// A time, marked if it is an estimate.
fn time(ns: f64, estimated: bool) -> String {
    format!("{}{}", if estimated { "~" } else { "" }, super::units::duration(ns))
}
