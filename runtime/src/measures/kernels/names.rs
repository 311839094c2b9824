//! The kernels' names, each kept once.

use rustc_hash::FxHashMap;

/// A program that compiles kernels as it runs may have no end of names.
const MOST: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NameId(u32);

impl NameId {
    /// It stands for those that are past a limit.
    pub const OTHERS: NameId = NameId(u32::MAX);
}

#[derive(Default)]
pub struct Names {
    ids: FxHashMap<Box<[u8]>, NameId>,
    readable: Vec<String>,
}

impl Names {
    pub fn id(&mut self, symbol: &[u8]) -> NameId {
        match self.ids.get(symbol) {
            Some(&id) => id,
            None if self.readable.len() == MOST => NameId::OTHERS,
            None => {
                let id = NameId(self.readable.len() as u32);
                self.readable.push(
                    demangled(symbol).unwrap_or_else(|| String::from_utf8_lossy(symbol).into()),
                );
                *self.ids.entry(symbol.into()).or_insert(id)
            }
        }
    }

    pub fn get(&self, id: NameId) -> &str {
        self.readable.get(id.0 as usize).map_or("other kernels", String::as_str)
    }
}

/// A template's arguments stay, since in AMReX, Kokkos and RAJA they are all that tells kernels apart.
#[cfg(feature = "cuda")]
fn demangled(symbol: &[u8]) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
    // A plain name such as `f` would be read as a type.
    let parsed = symbol.starts_with(b"_Z").then(|| cpp_demangle::Symbol::new(symbol).ok())??;
    parsed.demangle_with_options(&options).ok()
}

#[cfg(not(feature = "cuda"))]
fn demangled(_: &[u8]) -> Option<String> {
    None
}
