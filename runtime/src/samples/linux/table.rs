//! The sums of the samples, in a tree that any thread's handler may add to. From the top, its levels
//! are the path, the phases with some flags, and the addresses from the outermost to the innermost.

use crate::samples::taken::{Place, Stack};
use crate::shared::Link;
use crate::site::SPREAD;
use crate::tree::Node;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};

const MAX_ENTRIES: usize = 500_000;
/// Up to so many entries, a new stack keeps so many of its innermost addresses.
const STAGES: [(usize, usize); 3] = [(250_000, usize::MAX), (400_000, 4), (MAX_ENTRIES, 0)];
/// The first entries go in an index of a few pages, so that a short run touches no more.
const FIRST_SLOTS: usize = 1 << 14;
const LATER_SLOTS: usize = 1 << 20;
const _: () = assert!(LATER_SLOTS > 2 * MAX_ENTRIES);

const IS_GUESS: u64 = 1 << 32;
const IS_IN_KERNEL: u64 = 1 << 33;

/// All zeros is an empty one. Entries are numbered from 1, so that 0 is the top, or a free slot.
pub struct Table {
    count: AtomicU32,
    first_index: [AtomicU32; FIRST_SLOTS],
    later_index: [AtomicU32; LATER_SLOTS],
    entries: [Entry; MAX_ENTRIES],
}

struct Entry {
    parent: AtomicU32,
    word: AtomicU64,
    node: Link<Node>,
    samples: AtomicU64,
    cpu_ns: AtomicU64,
}

pub struct Sample<'a> {
    pub place: Place,
    pub phases: u32,
    pub is_in_kernel: bool,
    pub addresses: &'a [u64],
    pub cpu_ns: u64,
}

impl Table {
    fn entry(&self, id: u32) -> &Entry {
        &self.entries[id as usize - 1]
    }

    fn used(&self) -> &[Entry] {
        &self.entries[..MAX_ENTRIES.min(self.count.load(Acquire) as usize)]
    }

    pub fn has_cut_stacks_short(&self) -> bool {
        self.used().len() >= STAGES[0].0
    }

    /// The entry, or else the free slot where it belongs.
    fn look<'a>(
        &self,
        index: &'a [AtomicU32],
        parent: u32,
        word: u64,
    ) -> Result<u32, &'a AtomicU32> {
        let hash = (word ^ u64::from(parent).wrapping_mul(SPREAD)).wrapping_mul(SPREAD) >> 40;
        let is_it = |entry: &Entry| {
            entry.word.load(Relaxed) == word && entry.parent.load(Relaxed) == parent
        };
        // No index is ever much more than half full.
        let mut at = hash as usize;
        loop {
            let slot = &index[at % index.len()];
            match slot.load(Acquire) {
                0 => return Err(slot),
                id if is_it(self.entry(id)) => return Ok(id),
                _ => at += 1,
            }
        }
    }

    /// Threads that race may each make the entry. Their sums are joined when they are named.
    fn child(&self, parent: u32, word: u64, node: &'static Node, limit: usize) -> Option<u32> {
        let found = self.look(&self.first_index, parent, word).or_else(|slot| {
            let is_full = self.used().len() >= FIRST_SLOTS / 2;
            if is_full { self.look(&self.later_index, parent, word) } else { Err(slot) }
        });
        let Err(slot) = found else { return found.ok() };
        let next = |count: u32| ((count as usize) < limit).then_some(count + 1);
        let id = self.count.try_update(AcqRel, Acquire, next).ok()? + 1;
        let entry = self.entry(id);
        entry.parent.store(parent, Relaxed);
        entry.word.store(word, Relaxed);
        entry.node.set(node);
        _ = slot.compare_exchange(0, id, Release, Relaxed);
        Some(id)
    }

    pub fn add(&self, sample: Sample) {
        let Sample { place: Place { node, is_guess }, addresses, .. } = sample;
        let flags = u64::from(is_guess) * IS_GUESS + u64::from(sample.is_in_kernel) * IS_IN_KERNEL;
        let find = |(limit, kept): (usize, usize)| {
            let addresses = addresses.iter().take(kept).rev().copied();
            let mut words =
                [node.path, flags | u64::from(sample.phases)].into_iter().chain(addresses);
            words.try_fold(0, |parent, word| self.child(parent, word, node, limit))
        };
        if let Some(entry) = STAGES.into_iter().find_map(find).map(|id| self.entry(id)) {
            entry.cpu_ns.fetch_add(sample.cpu_ns, Relaxed);
            entry.samples.fetch_add(1, Release);
        }
    }

    /// The entries stay, since a handler may be on its way down them.
    pub fn clear_sums(&self) {
        for entry in self.used().iter().filter(|entry| entry.samples.load(Relaxed) > 0) {
            entry.samples.store(0, Relaxed);
            entry.cpu_ns.store(0, Relaxed);
        }
    }

    pub fn stacks(&self) -> Vec<Stack> {
        let stack = |entry: &Entry| {
            let samples = Some(entry.samples.load(Acquire)).filter(|&samples| samples > 0)?;
            let (mut addresses, mut above) = (vec![entry.word.load(Relaxed)], entry);
            while let parent @ 1.. = above.parent.load(Relaxed) {
                above = self.entry(parent);
                addresses.push(above.word.load(Relaxed));
            }
            let (_path, flags) = (addresses.pop()?, addresses.pop()?);
            Some(Stack {
                place: Place { node: entry.node.get()?, is_guess: flags & IS_GUESS != 0 },
                phases: flags as u32,
                addresses,
                is_in_kernel: flags & IS_IN_KERNEL != 0,
                samples,
                cpu_ns: entry.cpu_ns.load(Relaxed),
            })
        };
        self.used().iter().filter_map(stack).collect()
    }
}

#[cfg(test)]
#[test]
fn a_full_table_shortens_new_stacks_and_keeps_their_time() {
    let table = crate::os::pages::map(size_of::<Table>()).unwrap();
    // SAFETY: zeros are a valid table, and the pages are never unmapped.
    let table: &Table = unsafe { table.cast().as_ref() };
    let place = Place { node: &crate::tree::TOP, is_guess: false };
    let add = |first: u64| {
        let addresses: Vec<u64> = (first..first + 10).collect();
        table.add(Sample {
            place,
            phases: 7,
            is_in_kernel: false,
            addresses: &addresses,
            cpu_ns: 3,
        });
    };
    (0..100_000).chain([0]).for_each(|stack| add(10 * stack));

    let stacks = table.stacks();
    assert_eq!(stacks.iter().map(|stack| stack.cpu_ns).sum::<u64>(), 300_003);
    let of_length = |length| stacks.iter().filter(move |stack| stack.addresses.len() == length);
    assert_eq!([10, 4, 0].map(|length| of_length(length).count()), [24_999, 37_500, 1]);
    let first = of_length(10).next().unwrap();
    assert_eq!((first.samples, first.phases, first.addresses[0]), (2, 7, 0));
    table.clear_sums();
    assert!(table.stacks().is_empty() && table.has_cut_stacks_short());
}
