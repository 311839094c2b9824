//! When each call ran, for `.trace.json`. When a log is full, its shorter half makes room, so
//! memory is bounded and the timeline still covers the whole run.

use crate::profile::Message;
use crate::shared::{Counter, Link};
use crate::sorting::median;
use crate::tree::{Arena, Cycles, Node, OwnNode, OwnSideTable};
use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, OnceLock, PoisonError};

/// A thread keeps this many calls, in blocks that it takes as it needs them.
const BLOCKS: usize = 64;
const BLOCK: usize = 4096;

pub struct LoggedCall {
    pub node: &'static Node,
    pub start: Cycles,
    pub length: Cycles,
    pub message: Option<Message>,
}

/// A call's start and length. In a record with no node, the words are instead the message of the
/// call in the next one, which keeps the common record small.
struct Record {
    node: Link<Node>,
    words: [Counter; 2],
}

/// A message in two words, with one added to each field so that zero means "none".
fn pack(message: Message) -> [u64; 2] {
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

struct Records {
    blocks: [OnceLock<&'static [Record]>; BLOCKS],
    used: AtomicUsize,
    /// Calls no longer than this are left out.
    too_short: Counter,
    left_out: Counter,
    /// Keeps a reader away while records move.
    moving: Mutex<()>,
}

impl Records {
    fn calls(&self) -> impl Iterator<Item = LoggedCall> {
        let records = self.blocks.iter().map_while(OnceLock::get).flat_map(|block| block.iter());
        let mut message = [0; 2];
        records.take(self.used.load(Acquire)).filter_map(move |record| {
            let (node, words) = (record.node.get(), record.words.each_ref().map(Counter::get));
            let message =
                std::mem::replace(&mut message, if node.is_some() { [0; 2] } else { words });
            Some(LoggedCall {
                node: node?,
                start: words[0],
                length: words[1],
                message: unpack(message),
            })
        })
    }

    /// Writes a call at `at`, and returns where the next one goes.
    #[inline(always)]
    fn put(
        &self,
        at: usize,
        node: &'static Node,
        times: [u64; 2],
        message: [u64; 2],
        arena: &Arena,
    ) -> usize {
        let fill = |at: usize, words: [u64; 2]| {
            let empty = |_| Record { node: Link::new(), words: [const { Counter::new() }; 2] };
            let block =
                self.blocks[at / BLOCK % BLOCKS].get_or_init(|| arena.keep_each(BLOCK, empty));
            let record = &block[at % BLOCK];
            record.words.iter().zip(words).for_each(|(word, value)| word.set(value));
            &record.node
        };
        let has_message = message != [0; 2];
        if has_message {
            fill(at, message).clear();
        }
        fill(at + usize::from(has_message), times).set(node);
        at + usize::from(has_message) + 1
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
        for LoggedCall { node, start, length, message } in self.calls() {
            if length <= too_short {
                self.left_out.add(1);
            } else {
                kept = self.put(kept, node, [start, length], message.map_or([0; 2], pack), arena);
            }
        }
        self.too_short.set(too_short);
        self.used.store(kept, Release);
    }
}

pub struct Log(&'static Link<Records>);

impl Log {
    pub fn calls(&self) -> Vec<LoggedCall> {
        let Some(records) = self.0.get() else { return Vec::new() };
        // The owner may be in the allocator, so there is no allocating while it may be waiting.
        let mut calls = Vec::with_capacity(records.used.load(Acquire));
        let _moving = records.moving.lock().unwrap_or_else(PoisonError::into_inner);
        calls.extend(records.calls().take(calls.capacity()));
        calls
    }

    /// How many calls were left out, and how long they were at most.
    pub fn left_out(&self) -> (u64, Cycles) {
        self.0.get().map_or((0, 0), |records| (records.left_out.get(), records.too_short.get()))
    }
}

pub struct OwnLog {
    records: Link<Records>,
    /// The details of a call that is about to end, with its serial.
    message: Cell<([u64; 2], u64)>,
    /// When a node's call last went on after it had been suspended.
    resumed_at: OwnSideTable<Cell<Cycles>>,
    arena: &'static Arena,
}

impl OwnLog {
    pub fn new(arena: &'static Arena) -> Self {
        OwnLog {
            records: Link::new(),
            message: Cell::default(),
            resumed_at: OwnSideTable::new(arena),
            arena,
        }
    }

    pub fn shared(&'static self) -> Log {
        Log(&self.records)
    }

    #[inline(always)]
    pub fn is_on(&self) -> bool {
        self.records.get().is_some()
    }

    #[cold]
    pub fn turn_on(&self) {
        self.records.set(self.arena.keep(Records {
            blocks: [const { OnceLock::new() }; BLOCKS],
            used: AtomicUsize::new(0),
            too_short: Counter::new(),
            left_out: Counter::new(),
            moving: Mutex::new(()),
        }));
    }

    /// Gives the details of a call that is about to end. Only one that is ended by hand has a serial,
    /// which tells it from the later calls that its end moves.
    #[inline]
    pub fn describe(&self, message: Message, serial: u64) {
        if self.is_on() {
            self.message.set((pack(message), serial));
        }
    }

    /// The node's stopwatch has been started for a call that had already taken `so_far`.
    #[inline]
    pub fn note_resumed(&self, node: &Node, so_far: Cycles) {
        if so_far > 0 && self.is_on() {
            self.resumed_at.get_or_make(node, Cell::default).set(node.began() + so_far);
        }
    }

    /// Logs the part of `node`'s call that has just ended, `length` after the call began.
    #[inline(never)]
    pub fn add(&self, node: &'static OwnNode, length: Cycles, is_paused: bool) {
        let Some(records) = self.records.get() else { return };
        let start = self.resumed_at.get(node).map_or(0, Cell::take).max(node.began());
        let length = (node.began() + length).saturating_sub(start);
        let is_described = self.message.get().1 == node.serial.get();
        let message = if is_described { self.message.take().0 } else { [0; 2] };
        if length <= records.too_short.get() {
            return records.left_out.add(u64::from(!is_paused));
        }
        let used =
            records.put(records.used.load(Relaxed), node, [start, length], message, self.arena);
        records.used.store(used, Release);
        if used + 2 >= BLOCKS * BLOCK {
            records.drop_shorter_half(self.arena);
        }
    }
}
