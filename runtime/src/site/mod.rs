//! Sites: one `static` for each annotation.

mod naming;
mod saved_runs;

pub use saved_runs::SavedRuns;

#[cfg(feature = "lines")]
#[allow(unused_imports, reason = "only some systems have samples")]
pub(crate) use naming::name_of_function;

use crate::profile::{self, Kind};
use crate::settings::{Settings, Timing};
use crate::sorting::Sorting;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU64};

/// An odd constant with irregular bits. Multiplying by it spreads consecutive numbers evenly over
/// the top bits.
pub const SPREAD: u64 = 0x9e37_79b9_7f4a_7c15;

/// What the macros know of a site.
pub struct Source {
    pub name: Name,
    pub module: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub labels: &'static [&'static str],
    pub unit: Option<&'static str>,
    pub host: bool,
    pub scope: Scope,
    /// Whether the function is one of an `extern` block.
    pub is_extern: bool,
    /// Whether `work!` may be called in it.
    pub declares_work: bool,
}

pub enum Name {
    Text(&'static str),
    /// Gives the name of a type that is declared in the function.
    Marker(fn() -> &'static str),
    /// Each value of the site's one label is a site of its own in the profile.
    Label,
}

/// What ends a region.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Block,
    Hand,
    Poll,
    /// It is a fork or a job.
    Fork,
}

/// What the settings make of a site.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Status {
    Recorded = 1,
    /// Filtered out, but tracked, so that its `work!` does not count as its parent's.
    Hidden,
    Ignored,
}

pub struct Site {
    /// Spreads the site over its parents' tables; set when it first runs.
    hash: AtomicU64,
    /// A [`Status`], once the settings have been asked.
    status: AtomicU8,
    pub(crate) kind: Kind,
    pub(crate) source: Source,
}

pub struct Listed(pub &'static Site);

inventory::collect!(Listed);

/// Every annotation in the program, also those that never run.
pub fn listed() -> impl Iterator<Item = &'static Site> {
    inventory::iter::<Listed>.into_iter().map(|listed| listed.0)
}

/// Numbers sites as they first run. Siblings then have neighbouring numbers, and rarely collide.
pub struct Numbering(AtomicU64);

impl Numbering {
    pub const fn new() -> Self {
        Numbering(AtomicU64::new(1))
    }

    pub fn give_hash(&self, site: &Site) {
        if site.hash() == 0 {
            let hash = self.0.fetch_add(1, Relaxed).wrapping_mul(SPREAD);
            _ = site.hash.compare_exchange(0, hash, Relaxed, Relaxed);
        }
    }
}

/// Gives each site its status, and returns a complaint for each filter that matches nothing.
/// Matching allocates, which a site inside the allocator must not do when it first runs.
pub fn apply_filter(settings: &Settings) -> Vec<String> {
    if settings.filter.is_empty() {
        return Vec::new();
    }
    let sites: Vec<profile::Site> = listed().map(|site| site.describe(Some(settings))).collect();
    let mut names: Vec<&str> = sites.iter().map(|site| site.name.as_str()).collect();
    names.order_by(Ord::cmp);
    names.dedup();
    let more = if names.len() > 12 { ", …; PROFILED_REPORT=sites shows more" } else { "" };
    let choices = names[..names.len().min(12)].join(", ");
    let globs = settings.filter.iter();
    globs
        .filter(|glob| !sites.iter().any(|site| glob.matches(&site.module, &site.name)))
        .map(|glob| {
            format!("PROFILED_FILTER: {:?} matches no site; there are {choices}{more}", glob.text)
        })
        .collect()
}

impl Site {
    pub const fn new(source: Source) -> Self {
        Site { hash: AtomicU64::new(0), status: AtomicU8::new(0), kind: Kind::Region, source }
    }

    /// A site of the profiler's own.
    pub(crate) const fn built_in(kind: Kind, name: Name, scope: Scope) -> Self {
        let (module, file, labels) = ("", "", &[]);
        let source = Source {
            name,
            module,
            file,
            line: 0,
            labels,
            unit: None,
            host: true,
            scope,
            is_extern: false,
            declares_work: false,
        };
        Site { hash: AtomicU64::new(0), status: AtomicU8::new(0), kind, source }
    }

    #[inline(always)]
    pub(crate) fn hash(&self) -> u64 {
        self.hash.load(Relaxed)
    }

    #[inline(always)]
    pub(crate) fn is_ignored(&self) -> bool {
        self.status.load(Relaxed) == Status::Ignored as u8
    }

    /// Before there are settings, every site is recorded.
    pub(crate) fn status(&self, settings: Option<&Settings>) -> Status {
        let known = [Status::Recorded, Status::Hidden, Status::Ignored];
        let stored = self.status.load(Relaxed);
        known.into_iter().find(|&status| status as u8 == stored).unwrap_or_else(|| {
            let Some(settings) = settings else { return Status::Recorded };
            let status = self.decide(settings);
            self.status.store(status as u8, Relaxed);
            status
        })
    }

    fn decide(&self, settings: &Settings) -> Status {
        if settings.timing == Timing::Off {
            return Status::Ignored;
        }
        // Communication is kept under any filter: the views by rank rest on it.
        if settings.filter.is_empty()
            || self.kind != Kind::Region
            || self.source.scope == Scope::Fork
        {
            return Status::Recorded;
        }
        match self.source.declares_work {
            _ if settings.includes(self.source.module, &self.names().0) => Status::Recorded,
            true => Status::Hidden,
            false => Status::Ignored,
        }
    }

    /// The name to show, and the name with its types' paths if that differs.
    pub(crate) fn names(&self) -> (String, Option<String>) {
        match self.source.name {
            Name::Text(text) => (text.to_owned(), None),
            Name::Marker(type_name) => naming::of_marker(type_name(), self.source.module),
            Name::Label => (String::new(), None),
        }
    }

    /// The name and labels, without the tidying that would allocate.
    #[cfg(unix)]
    pub(crate) fn write_rough_name(
        &self,
        labels: &[crate::values::Value],
        out: &mut dyn std::fmt::Write,
    ) -> std::fmt::Result {
        match self.source.name {
            Name::Text(text) => out.write_str(text)?,
            Name::Marker(type_name) => naming::rough(type_name(), self.source.module)
                .try_for_each(|piece| out.write_str(piece))?,
            Name::Label => labels.iter().try_for_each(|name| write!(out, "{name}"))?,
        }
        let mut opening = '[';
        for (name, value) in self.source.labels.iter().zip(labels) {
            write!(out, "{}{name}={value}", std::mem::replace(&mut opening, ','))?;
        }
        out.write_str(if opening == ',' { "]" } else { "" })
    }

    pub(crate) fn describe(&self, settings: Option<&Settings>) -> profile::Site {
        let (Source { module, file, line, .. }, (name, qualified)) = (&self.source, self.names());
        let (module, file, filtered) =
            (module.to_string(), file.to_string(), self.status(settings) != Status::Recorded);
        profile::Site { kind: self.kind, module, name, qualified, file, line: *line, filtered }
    }
}
