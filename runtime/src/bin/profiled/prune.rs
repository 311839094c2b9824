//! `profiled prune`.

use crate::care::Care;
use crate::edit::{self, Change, Edit};
use crate::output::{Outcome, complain, print};
use crate::read;
use crate::source::functions::{self, Function, SourceFile};
use clap::Args;
use profiled::profile::Site;
use profiled::profile::flat::flatten;
use profiled::profile::outline::{Order, Outline};
use profiled::report::units::{count, duration, plural};
use profiled::report::{Costly, costly_sites, printable};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(after_help = "Run it inside the workspace that the program was built from.")]
pub struct Prune {
    /// A profile of the code as it is now, from PROFILED_OUTPUT=run.json
    #[arg(value_name = "RUN.json")]
    run: PathBuf,
    #[command(flatten)]
    care: Care,
}

impl Prune {
    pub fn run(self) -> Outcome {
        let profile = read::read(&self.run)?;
        let mut by_file: BTreeMap<&str, Vec<Costly>> = BTreeMap::new();
        for costly in costly_sites(&profile, &flatten(&Outline::new(&profile.paths, Order::Total)))
        {
            by_file.entry(&profile.sites[costly.site].file).or_default().push(costly);
        }
        let (mut changes, mut list, mut left) = (Vec::new(), String::new(), Vec::new());
        for (name, sites) in by_file {
            let file = match locate(name).and_then(|path| SourceFile::read(&path)) {
                Ok(file) => file,
                Err(cause) => {
                    left.push(cause);
                    continue;
                }
            };
            let mut edits = Vec::new();
            for Costly { site, calls, mean_ns, .. } in sites {
                let site = &profile.sites[site];
                let place = format!("{name}:{}: {}", site.line, site.name);
                match take_off(&file, site) {
                    Ok(edit) => {
                        list += &printable(&format!(
                            "{place}: {} calls of {}",
                            count(calls),
                            duration(mean_ns)
                        ));
                        list.push('\n');
                        edits.push(edit);
                    }
                    Err(cause) => left.push(format!("{place} {cause}")),
                }
            }
            changes.extend(Change::new(&file, edits));
        }
        self.care.apply(&changes)?;
        left.iter().for_each(|cause| complain(&format!("{cause}; left as it was")));
        let verb = if self.care.dry_run { "would take" } else { "took" };
        let sites = plural(changes.iter().map(|change| change.sites).sum(), "site");
        print(format!(
            "{list}{verb} the attribute off {sites} in {}\n",
            plural(changes.len(), "file")
        ))?;
        Ok(left.is_empty())
    }
}

/// The compiler names a workspace's files from its root, and other packages' files in full.
fn locate(name: &str) -> Result<PathBuf, String> {
    let here = std::env::current_dir().map_err(|error| error.to_string())?;
    let found = here.ancestors().find_map(|directory| directory.join(name).canonicalize().ok());
    let path = found.ok_or_else(|| format!("{name}: not found from this directory"))?;
    let is_a_store = |folder: &Path| {
        (folder.ends_with("registry/src") || folder.ends_with("git/checkouts"))
            && !here.starts_with(folder)
    };
    if path.ancestors().any(is_a_store) {
        return Err(format!(
            "{name}: belongs to a package that cargo downloaded; use PROFILED_FILTER for its sites"
        ));
    }
    Ok(path)
}

fn take_off(file: &SourceFile, site: &Site) -> Result<Edit, &'static str> {
    let line = site.line as usize;
    let is_there = |function: &&Function| match &function.attribute {
        Some(own) => {
            own.line == line
                && !file.text[own.bytes.clone()].ends_with("(skip)]")
                && (is_named(function, site)
                    || file.text[own.bytes.clone()].contains(&format!("{:?}", site.name)))
        }
        None => function.in_annotated_block && function.line == line && is_named(function, site),
    };
    let Some(function) = file.functions.iter().find(is_there) else {
        let is_macro = file
            .text
            .lines()
            .nth(line.wrapping_sub(1))
            .is_some_and(|text| text.contains('!') && text.contains(&site.name));
        return Err(if is_macro {
            "comes from a macro, which has to be removed by hand"
        } else {
            "has moved since the run"
        });
    };
    if function.declares_work {
        return Err("has a `work!`, which would count for its caller");
    }
    // The attribute that stays keeps a later `annotate` away.
    let skip = edit::skip(edit::hides_the_crate(&file.text) || file.text.contains(edit::ABSOLUTE));
    Ok(match &function.attribute {
        None => edit::insertion(&file.text, function.start, &skip),
        Some(own) => edit::replacement(&file.text, &own.bytes, &skip),
    })
}

/// Another type's method of the same name may have moved to the site's line.
fn is_named(function: &Function, site: &Site) -> bool {
    functions::is_named(&site.name, &function.name, &function.owners)
}
