//! When each call ran, for `.trace.json`. When a log is full, its shorter half makes room, so
//! memory is bounded and the timeline still covers the whole run.

use super::arena::Arena;
use super::lane::Lane;
use super::node::{Node, TOP};
use crate::clock::{self, Cycles};
use crate::profile::{Mark, MarkKind, Message};
use crate::shared::{Counter, Link};
use crate::sorting::median;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, OnceLock, PoisonError};

/// A thread keeps this many calls, in blocks that it takes as it needs them.
const BLOCKS: usize = 64;
const BLOCK: usize = 4096;
const MAX_MARKS: usize = 100_000;

/// A call's start and length. Where the node is `TOP`, the words are instead the message of the
/// call in the next entry, which keeps the common entry small. Only the lane's thread writes.
struct Entry {
    node: Link<Node>,
    words: [Counter; 2],
}

pub struct Log {
    blocks: [OnceLock<&'static [Entry]>; BLOCKS],
    used: AtomicUsize,
    /// Calls no longer than this are left out.
    pub too_short: Counter,
    pub left_out: Counter,
    /// Keeps a reader away while entries move.
    moving: Mutex<()>,
}

pub struct Call {
    pub node: &'static Node,
    pub start: Cycles,
    pub length: Cycles,
    pub message: Option<Message>,
}

/// A message in two words, with one added to each field so that zero means "none".
pub fn pack(message: Message) -> [u64; 2] {
    let half = |field: Option<u32>| field.map_or(0, |value| u64::from(value.wrapping_add(1)));
    let tag = message.tag.map(|tag| tag as u32 ^ 1 << 31);
    [message.bytes.map_or(0, |bytes| bytes.saturating_add(1)), half(message.peer) << 32 | half(tag)]
}

fn unpack([bytes, halves]: [u64; 2]) -> Option<Message> {
    let [peer, tag] = [halves >> 32, halves].map(|half| (half as u32).checked_sub(1));
    let message =
        Message { bytes: bytes.checked_sub(1), peer, tag: tag.map(|tag| (tag ^ 1 << 31) as i32) };
    (message != Message::default()).then_some(message)
}

impl Log {
    pub fn new() -> Self {
        let (too_short, left_out) = (Counter::new(), Counter::new());
        Log {
            blocks: [const { OnceLock::new() }; BLOCKS],
            used: AtomicUsize::new(0),
            too_short,
            left_out,
            moving: Mutex::new(()),
        }
    }

    /// Logs the part of `node`'s call that has just ended, `length` after the call began.
    #[inline(never)]
    pub fn add(&self, lane: &Lane, node: &'static Node, length: Cycles) {
        let (earlier, message) = (node.earlier_parts.replace(0), lane.message.replace([0; 2]));
        let (start, length) = (node.began.get() + earlier, length.saturating_sub(earlier));
        if length <= self.too_short.get() {
            return self.left_out.add(u64::from(!clock::is_paused()));
        }
        let mut used = self.used.load(Relaxed);
        if message != [0; 2] {
            self.entry(used, &lane.arena).set((&TOP, message));
            used += 1;
        }
        self.entry(used, &lane.arena).set((node, [start, length]));
        self.used.store(used + 1, Release);
        if used + 2 >= BLOCKS * BLOCK {
            self.drop_shorter_half(&lane.arena);
        }
    }

    #[inline(always)]
    fn entry(&self, at: usize, arena: &Arena) -> &'static Entry {
        let empty = |_| Entry { node: Link::to(&TOP), words: [const { Counter::new() }; 2] };
        &self.blocks[at / BLOCK % BLOCKS].get_or_init(|| arena.keep_each(BLOCK, empty))[at % BLOCK]
    }

    fn calls(&self) -> impl Iterator<Item = Call> {
        let entries = self.blocks.iter().map_while(OnceLock::get).flat_map(|block| block.iter());
        let mut message = [0; 2];
        entries.take(self.used.load(Acquire)).filter_map(move |entry| {
            let (node, words) = (entry.node.get()?, entry.words.each_ref().map(Counter::get));
            let is_call = !std::ptr::eq(node, &TOP);
            let message = std::mem::replace(&mut message, if is_call { [0; 2] } else { words });
            is_call.then(|| Call {
                node,
                start: words[0],
                length: words[1],
                message: unpack(message),
            })
        })
    }

    #[cold]
    fn drop_shorter_half(&self, arena: &Arena) {
        let _moving = self.moving.lock().unwrap_or_else(PoisonError::into_inner);
        // A prime stride keeps the sample out of step with the program's loops.
        let mut sample = [0; 255];
        sample
            .iter_mut()
            .zip(self.calls().step_by(509))
            .for_each(|(length, call)| *length = call.length);
        let (too_short, mut kept) = (median(&sample), 0);
        for Call { node, start, length, message } in self.calls() {
            if length <= too_short {
                self.left_out.add(1);
                continue;
            }
            for contents in message
                .map(|message| (&TOP, pack(message)))
                .into_iter()
                .chain([(node, [start, length])])
            {
                self.entry(kept, arena).set(contents);
                kept += 1;
            }
        }
        self.too_short.set(too_short);
        self.used.store(kept, Release);
    }

    pub fn copy(&self) -> Vec<Call> {
        // The owner may be in the allocator, so there is no allocating while it may be waiting.
        let mut calls = Vec::with_capacity(self.used.load(Acquire));
        let _moving = self.moving.lock().unwrap_or_else(PoisonError::into_inner);
        calls.extend(self.calls().take(calls.capacity()));
        calls
    }
}

impl Entry {
    #[inline(always)]
    fn set(&self, (node, words): (&'static Node, [u64; 2])) {
        self.node.set(node);
        self.words[0].set(words[0]);
        self.words[1].set(words[1]);
    }
}

/// Phases, steps and named points. Their times are in cycles until a profile is taken.
pub struct Marks {
    pub marks: Vec<Mark>,
    pub left_out: u64,
}

impl Marks {
    pub const fn new() -> Self {
        Marks { marks: Vec::new(), left_out: 0 }
    }

    pub fn add(&mut self, kind: MarkKind, name: impl ToString, from: Cycles, to: Cycles) {
        if !super::site::wants_timeline() || clock::is_paused() && from == to {
            return;
        }
        if self.marks.len() == MAX_MARKS {
            // Points have no length, so the kind that fills the log is the one that is thinned.
            let of_kind = |kind| self.marks.iter().filter(|mark| mark.kind == kind).count();
            let commonest = [MarkKind::Phase, MarkKind::Step, MarkKind::Point]
                .into_iter()
                .max_by_key(|&kind| of_kind(kind));
            let mut keep = false;
            self.marks.retain(|mark| {
                keep ^= Some(mark.kind) == commonest;
                keep || Some(mark.kind) != commonest
            });
            self.left_out += (MAX_MARKS - self.marks.len()) as u64;
        }
        self.marks.push(Mark {
            kind,
            name: name.to_string(),
            start_ns: from,
            duration_ns: to.saturating_sub(from),
        });
    }
}
