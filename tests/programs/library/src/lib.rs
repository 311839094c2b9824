//! Annotated code that leaves the choice of profiling to whoever links it.

use profiled::profiled;

#[profiled]
#[unsafe(no_mangle)]
pub extern "C" fn library_solve(size: u32) -> u32 {
    (0..size).map(residual).sum()
}

#[profiled]
fn residual(cell: u32) -> u32 {
    cell * cell
}

#[profiled]
pub fn library_never_runs() {}

#[unsafe(no_mangle)]
pub extern "C" fn library_save() {
    profiled::save();
}
