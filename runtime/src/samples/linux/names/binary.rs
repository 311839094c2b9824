//! What the file of a program or a library says of its addresses.

use super::functions::Name;
use crate::samples::linux::frame_rules::function_around;
use crate::samples::linux::memory::Memory;
use crate::samples::linux::modules::{FIRST_BYTES, File, Module, fingerprint};
use addr2line::Loader;
use object::{Object, ObjectSymbol, ObjectSymbolTable, ReadCache, RelocationTarget};
use std::collections::HashMap;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// One function at an address. All but the outermost there are inlined.
#[derive(Default)]
pub struct Found {
    pub name: Option<Name>,
    pub place: Option<(String, u32)>,
    /// The line tables have its line and not its function, which is in a file of split debug information.
    pub is_split_off: bool,
}

pub struct Binary {
    pub name: String,
    /// `None` if the file is gone, or is no longer the one that ran.
    path: Option<PathBuf>,
    /// `None` if it has been unloaded.
    module: Option<Module>,
    loader: Option<Loader>,
    /// The system's libraries have no lines of the user's.
    pub is_of_the_system: bool,
}

/// The files in memory, by their present and absolute names.
pub fn mapped_files() -> Vec<PathBuf> {
    let maps = std::fs::read_to_string("/proc/thread-self/maps").unwrap_or_default();
    let mut files: Vec<PathBuf> =
        maps.lines().filter_map(|line| Some(line[line.find('/')?..].into())).collect();
    files.dedup();
    files
}

fn is_the_same(path: &Path, file: &File) -> bool {
    let mut first = [0; FIRST_BYTES];
    path.is_file()
        && std::fs::File::open(path).and_then(|mut opened| opened.read_exact(&mut first)).is_ok()
        && fingerprint(&first) == file.fingerprint()
}

fn with_object<T>(
    path: &Path,
    work: impl FnOnce(&object::File<&ReadCache<std::fs::File>>) -> Option<T>,
) -> Option<T> {
    let cache = ReadCache::new(std::fs::File::open(path).ok()?);
    work(&object::File::parse(&cache).ok()?)
}

/// The file that `objcopy --add-gnu-debuglink` has named, if that is beside it and of the same build.
fn debug_file(path: &Path) -> Option<PathBuf> {
    with_object(path, |stripped| {
        let name = str::from_utf8(stripped.gnu_debuglink().ok()??.0).ok()?;
        let beside = path.with_file_name(name);
        with_object(&beside, |debug| Some(debug.build_id() == stripped.build_id()))?
            .then_some(beside)
    })
}

impl Binary {
    /// The program's file has no name in the loader's list.
    pub fn open(file: &File, mapped: &[PathBuf]) -> Binary {
        let (given, program) = (file.name(), std::env::current_exe().unwrap_or_default());
        let is_program = given.is_empty();
        // The link holds even when a new build has replaced the program.
        let likely = if is_program {
            [program, "/proc/thread-self/exe".into()]
        } else {
            [given.clone(), given]
        };
        let name = likely[0].file_name().unwrap_or_default().to_string_lossy();
        let path = likely.iter().chain(mapped).find(|path| is_the_same(path, file)).cloned();
        let is_in = |folder: &str| likely[0].to_string_lossy().starts_with(folder);
        let tables = path.as_deref().and_then(debug_file).or(path.clone());
        Binary {
            name: name.trim_end_matches(" (deleted)").to_owned(),
            is_of_the_system: !is_program
                && (["/lib", "/usr/lib", "linux-"].into_iter().any(is_in)
                    || name.starts_with("libpython")),
            loader: tables.and_then(|path| Loader::new(path).ok()),
            module: file.loaded(Memory::of_this_thread()),
            path,
        }
    }

    pub fn is_readable(&self) -> bool {
        self.loader.is_some()
    }

    pub fn built(&self) -> Option<SystemTime> {
        self.path.as_ref()?.metadata().ok()?.modified().ok()
    }

    /// The names by which it calls functions, by their addresses in memory. The C library picks a
    /// `memcpy` or a `sin` for the processor, and has no symbol for it.
    pub fn imports(&self) -> Option<HashMap<u64, String>> {
        let (bias, memory) = (self.module?.bias, Memory::of_this_thread());
        with_object(self.path.as_ref()?, |object| {
            let (symbols, mut imports) = (object.dynamic_symbol_table()?, HashMap::new());
            for (slot, relocation) in object.dynamic_relocations()? {
                if let RelocationTarget::Symbol(index) = relocation.target()
                    && let Ok(symbol) = symbols.symbol_by_index(index)
                    && symbol.is_undefined()
                    && let Some((target, name)) =
                        memory.value::<u64>(bias.wrapping_add(slot)).zip(symbol.name().ok())
                {
                    // `memcpy` and `memmove` are one function, as are `bcmp` and `memcmp`.
                    let known: &mut String =
                        imports.entry(target).or_insert_with(|| name.to_owned());
                    *known = std::cmp::min(name, known).to_owned();
                }
            }
            Some(imports)
        })
    }

    /// The innermost first. There is at least one.
    pub fn find(&self, address: u64, imports: &HashMap<u64, String>) -> Vec<Found> {
        let mut found = Vec::new();
        let with_lines = self.loader.as_ref().filter(|_| !self.is_of_the_system);
        if let Some(mut frames) = with_lines.and_then(|loader| loader.find_frames(address).ok()) {
            while let Ok(Some(frame)) = frames.next() {
                let name = frame.function.as_ref().and_then(|function| function.raw_name().ok());
                let place =
                    frame.location.and_then(|at| Some((at.file?.to_owned(), at.line.unwrap_or(0))));
                let is_split_off = name.is_none() && place.is_some();
                found.push(Found { name: name.map(|name| Name::of(&name)), place, is_split_off });
            }
        }
        let last = found.pop().unwrap_or_default();
        let imported = || {
            let module = self.module.filter(|_| last.place.is_none())?;
            let code = function_around(
                Memory::of_this_thread(),
                &module,
                module.bias.wrapping_add(address),
            )?;
            imports.get(&code.start).map(String::as_str)
        };
        // Plain line tables have only the last part of a name, and the symbol has it all.
        let symbol = imported().or_else(|| self.loader.as_ref()?.find_symbol(address));
        found.push(Found { name: symbol.map(Name::of).or(last.name), ..last });
        found
    }
}
