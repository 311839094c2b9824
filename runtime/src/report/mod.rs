//! Renders a profile. The running program and the command both come through [`render`].

#![forbid(unsafe_code)]

mod cost;
mod csv;
#[cfg(feature = "cli")]
pub mod diff;
mod folded;
mod hatchet;
mod hot_code;
mod html;
mod names;
mod options;
mod sources;
mod table;
mod text;
mod trace;
pub mod units;

pub use cost::{Costly, costly_sites};
pub use names::{Names, is_printable, printable};
pub use options::{Options, wants_colour};
pub use text::text;

use crate::profile::{Profile, TextOut, file};
use crate::settings::Format;
use std::io;

pub fn render(
    profile: &Profile,
    format: Format,
    options: &Options,
    file: &mut dyn io::Write,
) -> io::Result<()> {
    let mut out = TextOut::new(file);
    match format {
        Format::Json => file::write(profile, &mut out),
        Format::Text => *out = text(profile, options),
        Format::Csv => csv::paths(profile, &mut out),
        Format::StepsCsv => csv::steps(profile, &mut out),
        Format::LinesCsv => csv::lines(profile, &mut out),
        Format::Html => html::write(profile, &mut out),
        Format::Folded => folded::write(profile, &mut out),
        Format::Hatchet => hatchet::write(profile, &mut out),
        Format::Trace => trace::write(profile, &mut out)?,
    }
    out.finish()
}
