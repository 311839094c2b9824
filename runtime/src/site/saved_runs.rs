//! What `cargo profiled` tells the programs that it builds.

use std::path::Path;

/// The folder in which each run is to be saved. The copy of the source is beside it.
pub struct SavedRuns(pub &'static str);

inventory::collect!(SavedRuns);

impl SavedRuns {
    pub(crate) fn folder() -> Option<&'static Path> {
        inventory::iter::<SavedRuns>.into_iter().next().map(|runs| Path::new(runs.0))
    }
}
