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
