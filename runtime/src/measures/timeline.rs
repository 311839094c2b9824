//! When each call ran, for `.trace.json`. When a log is full, its shortest calls make room, so
//! memory is bounded and the timeline still covers the whole run.

use crate::profile::Message;
use crate::shared::{Counter, Link};
use crate::site::SPREAD;
use crate::tree::{Arena, Cycles, Node, OwnNode, OwnSideTable};
use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicUsize, fence};

/// A thread keeps this many calls, in blocks that it takes as it needs them.
const BLOCKS: usize = 64;
const BLOCK: usize = 4096;
/// A full log drops about this part of its calls, which surely leaves more than half.
const DROPPED: f64 = 0.4;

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

/// Calls with the lowest worth are dropped first. It is the length, with ties broken by chance: in
/// a regular loop most calls are equally long, and they must not all go at once.
#[inline(always)]
fn worth(start: Cycles, length: Cycles) -> u64 {
    length.min(u64::MAX >> TIE_BITS) << TIE_BITS | start.wrapping_mul(SPREAD) >> (64 - TIE_BITS)
}

const TIE_BITS: u32 = 16;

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
    blocks: [Link<[Record; BLOCK]>; BLOCKS],
    used: AtomicUsize,
    /// Calls that are worth less than this are left out.
    least_worth: Counter,
    left_out: Counter,
    /// It is odd while records move. A lock would make the owner wait for a reader.
    moves: AtomicUsize,
}

impl Records {
    #[inline(always)]
    fn at(&self, index: usize) -> Option<&'static Record> {
        Some(&self.blocks.get(index / BLOCK)?.get()?[index % BLOCK])
    }

    fn calls(&self) -> impl Iterator<Item = LoggedCall> {
        let mut message = [0; 2];
        (0..self.used.load(Acquire)).map_while(|index| self.at(index)).filter_map(move |record| {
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
    fn put(&self, at: usize, node: &'static Node, times: [u64; 2], message: [u64; 2]) -> usize {
        let fill = |at: usize, words: [u64; 2]| {
            let record = self.at(at)?;
            record.words.iter().zip(words).for_each(|(word, value)| word.set(value));
            Some(&record.node)
        };
        let has_message = message != [0; 2];
        if has_message {
            fill(at, message).inspect(|link| link.clear());
        }
        let at = at + usize::from(has_message);
        at + usize::from(fill(at, times).inspect(|link| link.set(node)).is_some())
    }

    /// Makes sure that the next call fits, with its message.
    #[cold]
    fn make_room(&self, arena: &Arena) {
        let empty = |_| Record { node: Link::new(), words: [const { Counter::new() }; 2] };
        arena.undisturbed(|| match self.blocks.get((self.used.load(Relaxed) + 1) / BLOCK) {
            Some(block) if block.get().is_some() => {}
            Some(block) if !arena.is_short_of_memory() => {
                _ = arena.keep_each(BLOCK, empty).first_chunk().inspect(|new| block.set(new));
            }
            _ => self.drop_shortest(),
        });
    }

    /// The worth that [`DROPPED`] of the calls are below, by a sample of them.
    fn next_least_worth(&self) -> u64 {
        // A prime stride keeps the sample out of step with the program's loops.
        let sample = || {
            let records = (0..self.used.load(Relaxed)).step_by(251).filter_map(|at| self.at(at));
            let calls = records.filter(|record| record.node.get().is_some());
            calls.map(|record| worth(record.words[0].get(), record.words[1].get()))
        };
        // It goes bit by bit, since a copy to sort would take too much of the thread's stack.
        let most_below = (DROPPED * sample().count() as f64) as usize;
        (0..u64::BITS).rev().fold(0, |least, bit| {
            let higher = least | 1 << bit;
            if sample().filter(|&worth| worth < higher).count() <= most_below {
                higher
            } else {
                least
            }
        })
    }

    fn drop_shortest(&self) {
        let (least_worth, mut kept) = (self.next_least_worth(), 0);
        self.moves.fetch_add(1, Acquire);
        for LoggedCall { node, start, length, message } in self.calls() {
            if worth(start, length) < least_worth {
                self.left_out.add(1);
            } else {
                kept = self.put(kept, node, [start, length], message.map_or([0; 2], pack));
            }
        }
        self.least_worth.set(least_worth);
        self.used.store(kept, Release);
        self.moves.fetch_add(1, Release);
    }
}

pub struct Log(&'static Link<Records>);

impl Log {
    /// If a signal has stopped the thread while it was moving records, some are there twice.
    pub fn calls(&self) -> Vec<LoggedCall> {
        let Some(records) = self.0.get() else { return Vec::new() };
        for _ in 0..20 {
            let before = records.moves.load(Acquire);
            if before % 2 == 0 {
                let calls = records.calls().collect();
                fence(Acquire);
                if records.moves.load(Relaxed) == before {
                    return calls;
                }
            }
            std::thread::sleep(std::time::Duration::from_millis(1));
        }
        records.calls().collect()
    }

    /// How many calls were left out, and how long they were at most.
    pub fn left_out(&self) -> (u64, Cycles) {
        let of =
            |records: &Records| (records.left_out.get(), records.least_worth.get() >> TIE_BITS);
        self.0.get().map_or((0, 0), of)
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
        self.records.set(self.arena.keep_made(|| Records {
            blocks: [const { Link::new() }; BLOCKS],
            used: AtomicUsize::new(0),
            least_worth: Counter::new(),
            left_out: Counter::new(),
            moves: AtomicUsize::new(0),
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
        if length == 0 || worth(start, length) < records.least_worth.get() {
            return records.left_out.add(u64::from(!is_paused));
        }
        if records.at(records.used.load(Relaxed) + 1).is_none() {
            records.make_room(self.arena);
        }
        let used = records.put(records.used.load(Relaxed), node, [start, length], message);
        records.used.store(used, Release);
    }
}
