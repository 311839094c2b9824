//! A text report that is being written, and what all its views share.

use crate::profile::flat::Line;
use crate::profile::outline::Outline;
use crate::profile::{Profile, RowId};
use crate::report::names::{Names, printable};
use crate::report::options::Options;
use crate::report::table::{Style, Table, shorten};
use crate::report::units::{count, duration};

/// A table with no more rows than this is shown whole.
pub const SHORT: usize = 24;
/// How many rows the tables after the tree get in the default report.
pub const BRIEF: usize = 6;

pub struct Page<'a> {
    pub profile: &'a Profile,
    pub options: &'a Options,
    pub outline: Outline<'a>,
    pub lines: Vec<Line>,
    pub names: Names,
    /// Whether the view was not asked for by name. Then it is short, or absent if it has no data.
    pub brief: bool,
    pub text: String,
}

impl Page<'_> {
    pub fn line(&mut self, style: Style, line: &str) {
        self.text.extend([&style.paint(&printable(line), self.options.colour), "\n"]);
    }

    pub fn gap(&mut self) {
        self.text.push('\n');
    }

    pub fn table(&mut self, table: &Table) {
        self.text.push_str(&table.render(self.options.colour));
    }

    /// Says why a view that was asked for has nothing to show.
    pub fn empty(&mut self, why: &str) {
        if !self.brief {
            self.gap();
            self.line(Style::Faint, why);
        }
    }

    /// Below which share the rows of a table of this length are folded.
    pub fn threshold(&self, rows: usize) -> f64 {
        self.options.threshold.unwrap_or(if rows > SHORT { 0.01 } else { 0.0 })
    }

    /// How many rows of a list to show.
    pub fn limit(&self) -> usize {
        match self.options.threshold {
            _ if self.brief => BRIEF,
            Some(0.0) => usize::MAX,
            _ => 4 * SHORT,
        }
    }

    /// Says how many rows of a list are past the limit.
    pub fn more(&mut self, rows: usize) {
        if rows > self.limit() {
            self.line(Style::Faint, &format!("and {} more", count((rows - self.limit()) as f64)));
        }
    }

    pub fn path(&self, id: RowId) -> String {
        let names: Vec<String> =
            self.names.path(&self.profile.paths, id).iter().map(|name| shorten(name, 60)).collect();
        match names.len() {
            ..=12 => names.join(" > "),
            length => {
                format!("{} > … > {}", names[..4].join(" > "), names[length - 7..].join(" > "))
            }
        }
    }

    pub fn short_path(&self, id: RowId) -> String {
        self.names.short_path(&self.profile.paths, id)
    }

    pub fn is_threaded(&self) -> bool {
        self.profile.ranks.iter().any(|rank| rank.threads > 1)
    }
}

/// A time, marked if it is an estimate.
pub fn time(ns: f64, estimated: bool) -> String {
    format!("{}{}", if estimated { "~" } else { "" }, duration(ns))
}
