//! A site, as a profile describes it.

use super::json::{stored, stored_words};

stored_words! {
    #[derive(Default)]
    pub enum Kind {
        #[default]
        Region = "region",
        Comm = "comm",
        Thread = "thread",
    }
}

stored! {
    #[derive(Default)]
    pub struct Site {
        pub kind: Kind,
        pub module: String,
        pub name: String,
        /// `name` with the module paths of its types, where it has any.
        pub qualified: Option<String>,
        pub file: String,
        pub line: u32,
        /// Whether the filter left it out, so that having no row says nothing about it.
        pub filtered: bool,
    }
}

/// What makes two sites the same in a merge or a comparison. A line number is no part of it.
pub type Identity = (Kind, String, String);

impl Site {
    pub fn identity(&self) -> Identity {
        (self.kind, self.module.clone(), self.qualified.as_ref().unwrap_or(&self.name).clone())
    }
}

/// The shortest end of a module's path that tells it from the others. `None` if there are no others.
pub fn distinct_tail<'a, 'b>(
    module: &'a str,
    others: impl Iterator<Item = &'b str>,
) -> Option<&'a str> {
    let shared = |other: &str| {
        module.rsplit("::").zip(other.rsplit("::")).take_while(|(a, b)| a == b).count()
    };
    let needed = others.map(shared).max()?;
    Some(&module[module.rmatch_indices("::").nth(needed).map_or(0, |(at, _)| at + 2)..])
}
