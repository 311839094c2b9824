//! What the command reads from Rust source: its functions, its modules, and which are worth a region.

pub mod choice;
pub mod functions;
mod looks;
pub mod modules;
mod syntax;
pub mod test_code;
mod work;

/// Runs `work` on rayon's threads, with stacks that are deep enough for generated code. They
/// have ended when it returns.
pub fn in_parallel<T: Send>(work: impl FnOnce() -> T + Send) -> Result<T, String> {
    let builder = rayon::ThreadPoolBuilder::new().stack_size(64 << 20);
    let done = builder.build_scoped(|thread| thread.run(), |pool| pool.install(work));
    done.map_err(|error| format!("cannot start threads: {error}"))
}
