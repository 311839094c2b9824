//! The functions that get no attribute although they were chosen: those that a run has shown to be too
//! hot, and those that did not build with it.

use super::sites::Site;
use super::workspace::Workspace;
use crate::runs::read_run;
use crate::saved;
use crate::source::functions::is_named;
use crate::source::modules::tidy;
use profiled::profile::Profile;
use profiled::profile::flat::flatten;
use profiled::profile::outline::{Order, Outline};
use profiled::report::costly_sites;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A run on a tiny input, or one that only prints its help, must not cost a real one its rows.
const FEWEST_CALLS: f64 = 10_000.0;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LeftOut {
    /// The names of sites, by their files as the compiler names them.
    sites: BTreeMap<PathBuf, BTreeSet<String>>,
    /// The time of the last run that has been read.
    read_until: Option<SystemTime>,
}

impl LeftOut {
    /// It takes nothing from the runs so far.
    pub fn from_now_on(workspace: &Workspace) -> Self {
        LeftOut {
            read_until: saved::list(&workspace.runs()).last().map(|run| run.written),
            ..LeftOut::default()
        }
    }

    /// Reads the runs that are new.
    pub fn learn_from_runs(&mut self, workspace: &Workspace) {
        for run in saved::list(&workspace.runs()) {
            if Some(run.written) > self.read_until {
                self.read_until = Some(run.written);
                read_run(&run.path).iter().for_each(|profile| self.learn(profile));
            }
        }
    }

    fn learn(&mut self, profile: &Profile) {
        let lines = flatten(&Outline::new(&profile.paths, Order::Total));
        for costly in
            costly_sites(profile, &lines).iter().filter(|costly| costly.calls >= FEWEST_CALLS)
        {
            let site = &profile.sites[costly.site];
            self.sites.entry(tidy(Path::new(&site.file))).or_default().insert(site.name.clone());
        }
    }

    pub fn add(&mut self, workspace: &Workspace, file: &Path, site: &Site) {
        let name = format!("{}::{}", site.owners.join(" "), site.name);
        self.sites
            .entry(file.strip_prefix(&workspace.root).unwrap_or(file).into())
            .or_default()
            .insert(name);
    }

    pub fn has(&self, workspace: &Workspace, file: &Path, site: &Site) -> bool {
        let files = [Some(file), file.strip_prefix(&workspace.root).ok()];
        let mut names =
            files.into_iter().flatten().filter_map(|file| self.sites.get(file)).flatten();
        names.any(|name| is_named(name, &site.name, &site.owners))
    }
}
