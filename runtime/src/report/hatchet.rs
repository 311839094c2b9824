//! `.hatchet.json`: Caliper's json-split form, which Hatchet and Thicket load with `from_caliper`.

use super::Names;
use crate::profile::Profile;
use crate::profile::json;
use crate::profile::outline::{Order, Outline};
use std::collections::BTreeMap;
use std::io::{self, Write};

const HEAD: &str = r#"{"columns":["path","mpi.rank","sum#time.duration","inclusive#sum#time.duration","count","Node order"],
"column_metadata":[{"is_value":false},{"is_value":true},{"is_value":true},{"is_value":true},{"is_value":true},{"is_value":true}]"#;

/// Other top-level keys are read as metadata, so the user's must not take these.
const RESERVED: [&str; 4] = ["columns", "column_metadata", "nodes", "data"];

pub fn write(profile: &Profile, out: &mut Vec<u8>) -> io::Result<()> {
    let (outline, names) = (Outline::new(&profile.paths, Order::Total), Names::new(profile));
    let run = &profile.run;
    let host = profile.ranks.first().map(|rank| rank.host.clone()).unwrap_or_default();
    let facts = [
        ("program", run.program.clone()),
        ("command", run.command.join(" ")),
        ("date", run.date.clone()),
        ("host", host),
    ];
    let mut metadata: BTreeMap<String, String> = BTreeMap::new();
    facts.into_iter().for_each(|(key, value)| _ = metadata.insert(key.to_owned(), value));
    for (key, value) in &run.meta {
        let is_taken = RESERVED.contains(&key.as_str()) || key == "mpi.world.size";
        metadata.insert(if is_taken { format!("meta.{key}") } else { key.clone() }, value.clone());
    }

    write!(out, "{HEAD},\n\"mpi.world.size\":{}", profile.ranks.len())?;
    for (key, value) in &metadata {
        out.extend(b",\n");
        json::write(out, key)?;
        out.push(b':');
        json::write(out, value)?;
    }
    out.extend(b",\n\"nodes\":[");
    let mut nodes = vec![0; profile.paths.len()];
    for (node, &id) in outline.preorder.iter().enumerate() {
        nodes[id] = node;
        out.extend(if node == 0 { &b"\n{\"label\":"[..] } else { b",\n{\"label\":" });
        json::write(out, &names.row(&profile.paths[id].key))?;
        if let Some(parent) = profile.paths[id].key.parent {
            write!(out, ",\"parent\":{}", nodes[parent])?;
        }
        out.extend(b",\"column\":\"path\"}");
    }
    out.extend(b"],\n\"data\":[");
    let mut separator = "";
    for (node, &id) in outline.preorder.iter().enumerate() {
        for figures in profile.paths[id].stats.by_rank() {
            let (own, total) = (figures.self_ns as f64 / 1e9, figures.total_ns as f64 / 1e9);
            write!(
                out,
                "{separator}\n[{node},{},{own:?},{total:?},{},{node}]",
                figures.rank, figures.calls
            )?;
            separator = ",";
        }
    }
    writeln!(out, "]}}")
}
