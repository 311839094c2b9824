//! The text report: a header, then a table for each view.

mod comm;
mod flat;
mod header;
mod labels;
mod lines;
mod memory;
mod page;
mod ranks;
mod sites;
mod steps;
mod tree;

pub use header::summary;
pub use steps::main_paths;

use super::names::Names;
use super::options::Options;
use crate::profile::Profile;
use crate::profile::flat::flatten;
use crate::profile::outline::Outline;
use crate::settings::View;
use page::Page;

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
        write_view(&mut page, view);
    }
    header::write_stops(&mut page);
    page.text
}

fn write_view(page: &mut Page, view: View) {
    match view {
        View::Auto => {
            let all = [
                View::Tree,
                View::Lines,
                View::Labels,
                View::Phases,
                View::Steps,
                View::Ranks,
                View::Comm,
                View::Memory,
            ];
            all.into_iter()
                .filter(|view| !page.options.views.contains(view))
                .for_each(|view| write_view(page, view));
        }
        View::None => {}
        View::Tree => tree::write(page),
        View::Flat => flat::write(page),
        View::Lines => lines::write(page),
        View::Labels => labels::write(page),
        View::Phases => flat::write_phases(page),
        View::Steps => steps::write(page),
        View::Ranks => ranks::write(page),
        View::Comm => comm::write(page),
        View::Memory => memory::write(page),
        View::Sites => sites::write(page),
    }
}
