//! Which program or library an address is in.
//!
//! The loader's own calls take its lock, so this follows the list that it keeps for debuggers. A
//! library may be unloaded and another put in its place, so each is known by its first bytes.

use super::machine::ADDRESS_BITS;
use super::memory::Memory;
use object::NativeEndian as Native;
use object::elf::{FileHeader64, PT_GNU_EH_FRAME, PT_LOAD};
use object::read::elf::{FileHeader, ProgramHeader};
use std::hash::BuildHasher;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64};

const MAX_FILES: usize = 1024;
/// They hold the headers and the build id.
pub const FIRST_BYTES: usize = 1024;
/// After an address that is in no file, so many more are not looked up: code that is made at run
/// time would otherwise cost a search in each sample.
const REST_AFTER_A_MISS: u32 = 16;

pub type FileId = u16;
/// For code that is made at run time.
pub const NO_FILE: FileId = FileId::MAX >> 1;

/// A file's number and an address in that file, which hold wherever it was loaded.
pub fn pack(file: FileId, address: u64) -> u64 {
    u64::from(file) << ADDRESS_BITS.count_ones() | address & ADDRESS_BITS
}

pub fn unpack(packed: u64) -> (FileId, u64) {
    ((packed >> ADDRESS_BITS.count_ones()) as FileId, packed & ADDRESS_BITS)
}

/// It is never 0.
pub fn fingerprint(first_bytes: &[u8]) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(first_bytes) | 1
}

/// Every file that a sample has met. All zeros is an empty list.
pub struct Files([File; MAX_FILES]);

pub struct File {
    fingerprint: AtomicU64,
    /// Where it was last seen to begin.
    start: AtomicU64,
    has_name: AtomicBool,
    name: [AtomicU8; 1000],
}

impl File {
    pub fn fingerprint(&self) -> u64 {
        self.fingerprint.load(Acquire)
    }

    /// As the loader was given it, and so perhaps relative.
    pub fn name(&self) -> PathBuf {
        let name = self.name.iter().filter(|_| self.has_name.load(Acquire));
        let bytes = name.map(|byte| byte.load(Relaxed)).take_while(|&byte| byte != 0);
        std::ffi::OsString::from_vec(bytes.collect()).into()
    }

    /// `None` if it is no longer there.
    pub fn loaded(&self, memory: Memory) -> Option<Module> {
        Module::at(memory, self.start.load(Relaxed))
            .filter(|module| module.fingerprint == self.fingerprint())
    }
}

impl Files {
    pub fn get(&self, file: FileId) -> Option<&File> {
        self.0.get(usize::from(file))
    }

    /// `name` is the address of a C string, or 0.
    fn add(&self, memory: Memory, mut module: Module, name: u64) -> Option<Module> {
        let is_its_place = |file: &File| {
            let before = file.fingerprint.compare_exchange(0, module.fingerprint, AcqRel, Acquire);
            before.err().is_none_or(|other| other == module.fingerprint)
        };
        let id = self.0.iter().position(is_its_place)?;
        let file = &self.0[id];
        file.start.store(module.start, Relaxed);
        if !file.has_name.load(Acquire) {
            for (address, byte) in (name..).zip(&file.name) {
                let Some(letter @ 1..) = memory.value::<u8>(address) else { break };
                byte.store(letter, Relaxed);
            }
            file.has_name.store(true, Release);
        }
        module.file = id as FileId;
        Some(module)
    }

    /// The program, which gets no name, and the C library. Neither is ever unloaded.
    pub fn add_lasting(&self) -> Option<[Module; 2]> {
        // SAFETY: it only asks, and the program's headers are mapped for as long as it runs.
        let (start, first_bytes) = unsafe {
            let page = libc::getauxval(libc::AT_PAGESZ);
            let start = libc::getauxval(libc::AT_PHDR) / page * page;
            (start, *(start as *const FirstWords))
        };
        let memory = Memory::of_this_thread();
        let program = self.add(memory, Module::parse(start, &first_bytes)?, 0)?;
        Some([program, search(memory, self, libc::getpid as *const () as u64).unwrap_or_default()])
    }
}

/// Words, so that the headers in them are aligned.
type FirstWords = [u64; FIRST_BYTES / 8];

/// A file in memory.
#[derive(Clone, Copy, Default)]
pub struct Module {
    pub file: FileId,
    start: u64,
    end: u64,
    /// What the loader has added to the file's addresses.
    pub bias: u64,
    /// Where its `.eh_frame_hdr` is, or 0.
    pub frame_index: u64,
    fingerprint: u64,
}

impl Module {
    fn at(memory: Memory, start: u64) -> Option<Module> {
        Module::parse(start, &memory.value(start)?)
    }

    fn parse(start: u64, first: &FirstWords) -> Option<Module> {
        let bytes = object::pod::bytes_of(first);
        let header = FileHeader64::<Native>::parse(bytes).ok()?;
        let segments = header.program_headers(Native, bytes).ok()?;
        let of_kind = |kind| segments.iter().filter(move |segment| segment.p_type(Native) == kind);
        let bias = start.wrapping_sub(of_kind(PT_LOAD).next()?.p_vaddr(Native));
        let place = |segment: &object::elf::ProgramHeader64<Native>| {
            bias.wrapping_add(segment.p_vaddr(Native))
        };
        let last = of_kind(PT_LOAD).next_back()?;
        Some(Module {
            file: NO_FILE,
            start,
            end: place(last).wrapping_add(last.p_memsz(Native)),
            bias,
            frame_index: of_kind(PT_GNU_EH_FRAME).next().map_or(0, place),
            fingerprint: fingerprint(bytes),
        })
    }

    pub fn contains(&self, address: u64) -> bool {
        (self.start..self.end).contains(&address)
    }
}

/// The libraries that one workspace has met lately. All zeros is none.
pub struct Recent {
    modules: [Module; u32::BITS as usize],
    /// A bit for each that the present sample has found to be still there.
    confirmed: u32,
    next: usize,
    resting: u32,
}

impl Recent {
    pub fn begin_sample(&mut self) {
        self.confirmed = 0;
    }

    pub fn find(&mut self, memory: Memory, files: &Files, address: u64) -> Option<Module> {
        if let Some(at) = self.modules.iter().position(|module| module.contains(address)) {
            let module = self.modules[at];
            let is_there = || {
                Module::at(memory, module.start)
                    .is_some_and(|now| now.fingerprint == module.fingerprint)
            };
            if self.confirmed >> at & 1 == 1 || is_there() {
                self.confirmed |= 1 << at;
                return Some(module);
            }
            self.modules[at] = Module::default();
        } else if self.resting > 0 {
            self.resting -= 1;
            return None;
        }
        let found = search(memory, files, address);
        self.resting = if found.is_none() { REST_AFTER_A_MISS } else { 0 };
        self.next = (self.next + 1) % self.modules.len();
        self.modules[self.next] = found?;
        self.confirmed |= 1 << self.next;
        found
    }
}

fn search(memory: Memory, files: &Files, address: u64) -> Option<Module> {
    unsafe extern "C" {
        /// Its second word leads to the first `link_map`.
        static _r_debug: [u64; 2];
    }
    let entry = |at: u64| memory.value::<[u64; 4]>(at);
    let [_, first] = memory.value::<[u64; 2]>(&raw const _r_debug as u64)?;
    // The list may change meanwhile, and must not lead in a circle.
    let entries = std::iter::successors(entry(first), |&[.., next]| entry(next)).take(4096);
    let [start, name, ..] =
        entries.filter(|&[start, ..]| start <= address).max_by_key(|&[start, ..]| start)?;
    files.add(memory, Module::at(memory, start).filter(|module| module.contains(address))?, name)
}
