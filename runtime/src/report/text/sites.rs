//! The sites that never ran.

use super::page::Page;
use crate::profile::{Kind, Site};
use crate::report::table::{Column, Style, Table};
use crate::report::units::plural;
use crate::sorting::Sorting;

pub fn write(page: &mut Page) {
    let sites = &page.profile.sites;
    let mut ran = vec![false; sites.len()];
    page.lines.iter().for_each(|line| ran[line.site] = true);
    let annotated = || sites.iter().zip(&ran).filter(|(site, _)| site.kind == Kind::Region);
    let mut idle: Vec<&Site> =
        annotated().filter(|(_, ran)| !**ran).map(|(site, _)| site).collect();
    idle.order_by_key(|&site| (site.filtered, &site.file, site.line));

    let filtered = idle.iter().filter(|site| site.filtered).count();
    let mut heading =
        format!("{} of {} never ran", idle.len() - filtered, plural(annotated().count(), "site"));
    if filtered > 0 {
        heading += &format!(", and the filter left out {filtered}");
    }
    page.gap();
    page.line(Style::Heading, &heading);
    let mut table = Table::new(&["site", "where", ""].map(Column::Left));
    for site in &idle {
        let why = if site.filtered { "filtered" } else { "" };
        table.row(&[site.name.clone(), format!("{}:{}", site.file, site.line), why.into()]);
    }
    if !idle.is_empty() {
        page.table(&table);
    }
}
