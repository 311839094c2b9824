//! What the command prints, and how a subcommand ends.

use profiled::report::printable;
use std::io::{ErrorKind, Write};
use std::path::Path;

/// Whether all went well, or the line that says what stopped the command.
pub type Outcome = Result<bool, String>;

pub fn complain(line: &str) {
    _ = writeln!(std::io::stderr(), "profiled: {}", printable(line));
}

/// A reader that has had enough, like `head`, is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<(), String> {
    let mut stdout = std::io::stdout().lock();
    match stdout.write_all(text.as_ref()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write to stdout: {error}"))
        }
        _ => Ok(()),
    }
}

/// For `map_err`: the error after the name of the file that it is about.
pub fn about<E: std::fmt::Display>(path: &Path) -> impl Fn(E) -> String {
    move |error| format!("{}: {error}", path.display())
}

/// The path from the current directory, if it is below it.
pub fn shown(path: &Path) -> &Path {
    std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok()).unwrap_or(path)
}
