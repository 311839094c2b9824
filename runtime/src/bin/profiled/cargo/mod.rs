//! `cargo profiled`: cargo's commands, on an annotated copy of the workspace.
//!
//! [`workspace`] asks cargo what would be built, [`sites`] chooses the functions, and [`manifests`]
//! adds the dependency. [`mirror`] puts the results under the target directory, and [`build`] lets
//! cargo build that. Cargo then tells us how it would start each program, and [`launch`] does so.

mod arguments;
mod build;
mod compare;
mod invocation;
mod launch;
mod left_out;
mod manifests;
mod mirror;
mod request;
mod revision;
mod settings;
pub mod shims;
mod sites;
mod vendor;
mod verbs;
mod workspace;

pub use verbs::Verbs;
