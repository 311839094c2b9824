//! What the user has asked to be built.

use super::arguments::Arguments;
use clap::Args;

#[derive(Clone, Copy, PartialEq)]
pub enum Verb {
    Run,
    Test,
    Bench,
    Build,
}

pub struct Request {
    pub verb: Verb,
    pub arguments: Arguments,
    pub include: Vec<String>,
}

#[derive(Args)]
pub struct Building {
    /// Annotate this dependency too
    #[arg(long, value_name = "CRATE", value_delimiter = ',')]
    include: Vec<String>,
    #[command(flatten)]
    arguments: Arguments,
}

impl Building {
    pub fn request(self, verb: Verb) -> Result<Request, String> {
        if self.arguments.has("doc") {
            return Err(
                "doctests cannot be profiled, since rustdoc builds and runs them itself".into()
            );
        }
        if self.arguments.has("release") && self.arguments.has("profile") {
            return Err("--release and --profile cannot be given together".into());
        }
        Ok(Request { verb, arguments: self.arguments, include: self.include })
    }
}
