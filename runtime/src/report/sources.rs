//! The text of the lines that a report shows.

use crate::profile::{Function, Lines, digest_of_source, read_source};
use std::collections::HashMap;
use std::path::Path;

pub struct Sources<'a> {
    root: &'a Path,
    /// The lines of each file that has been asked for, if it is there and unchanged.
    files: HashMap<&'a str, Option<Vec<String>>>,
    /// Why the first file that has no text has none.
    fault: Option<String>,
}

impl<'a> Sources<'a> {
    pub fn new(lines: &'a Lines) -> Self {
        Sources {
            root: Path::new(lines.root.as_deref().unwrap_or_default()),
            files: HashMap::new(),
            fault: None,
        }
    }

    /// It is looked for where the program was built, and then from the current directory.
    pub fn file(&mut self, Function { file, digest, .. }: &'a Function) -> &[String] {
        let lines = self.files.entry(file).or_insert_with(|| {
            let places = [self.root.join(file), file.into()];
            let found: Vec<String> = places.iter().filter_map(|place| read_source(place)).collect();
            let same = found
                .iter()
                .find(|text| digest.is_none_or(|digest| digest == digest_of_source(text)));
            if same.is_none() && !file.is_empty() {
                self.fault.get_or_insert_with(|| match found.is_empty() {
                    true => format!(
                        "{} cannot be read, so run `profiled report` in the project's folder",
                        places[0].display()
                    ),
                    false => format!("{file} has changed since the run"),
                });
            }
            same.map(|text| text.lines().map(|line| line.replace('\t', "    ")).collect())
        });
        lines.as_deref().unwrap_or_default()
    }

    pub fn line(&mut self, function: &'a Function, line: u32) -> Option<&str> {
        self.file(function).get((line as usize).checked_sub(1)?).map(String::as_str)
    }

    pub fn note(&self) -> Option<String> {
        self.fault.as_ref().map(|fault| format!("some lines have no text: {fault}"))
    }
}
