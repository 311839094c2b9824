//! Finds the nodes that have changed since the latest step, or since the latest start or end of a
//! phase. The lanes note each change once, and this keeps the note for both kinds of reader.

use super::reading::{ByNode, Live, Reader};
use crate::os::thread;
use crate::region::Recorder;
use crate::tree::{Cycles, Role};

#[derive(Clone, Copy)]
pub enum Asker {
    Steps,
    Phases,
}

/// For each 64 nodes, the bits of those that each [`Asker`] has yet to read.
pub struct Touched(ByNode<[u64; 2]>);

impl Touched {
    pub const fn new() -> Self {
        Touched(ByNode::new())
    }

    /// Has both kinds of reader read every node next time.
    pub fn everything(recorder: &Recorder) -> Self {
        let mut all = ByNode::new();
        for (number, lane) in recorder.lanes().enumerate() {
            let count = lane.tree.node_count();
            for (word, unread) in all.lane(number, count.div_ceil(64)).iter_mut().enumerate() {
                *unread = [u64::MAX >> (64 * (word + 1)).saturating_sub(count); 2];
            }
        }
        Touched(all)
    }

    /// Gives `take` those nodes with their lanes' numbers, parents first.
    #[inline]
    pub fn read(
        &mut self,
        recorder: &Recorder,
        now: Cycles,
        asker: Asker,
        mut take: impl FnMut(usize, &Live),
    ) {
        for (number, lane) in recorder.lanes().enumerate() {
            // A call that ends after this has been noted by the time that we take the notes.
            let reader = Reader::new(lane, now);
            let is_another_threads = lane.position.thread() != thread::id();
            let (count, nodes) = (lane.tree.node_count(), lane.tree.by_index.slots());
            let unread = self.0.lane(number, count.div_ceil(64));
            for frame in reader.frames() {
                unread[frame.index as usize / 64][asker as usize] |= 1 << (frame.index % 64);
            }
            for (word, unread) in unread.iter_mut().enumerate() {
                let noted = lane.tree.changes.take(word);
                *unread = unread.map(|bits| bits | noted);
                let (mut bits, mut again) = (std::mem::take(&mut unread[asker as usize]), 0);
                while bits != 0 {
                    let (bit, index) = (bits.isolate_lowest_one(), bits.trailing_zeros() as usize);
                    bits ^= bit;
                    let Some(node) = nodes.get(64 * word + index).and_then(|node| node.get())
                    else {
                        // It is newer than the table that we hold.
                        again |= bit;
                        continue;
                    };
                    // These change with no note. One whose shortcut we shut may be just inside it.
                    let was_counting = node.shut_counting_shortcut() && is_another_threads;
                    let has_jobs = matches!(node.role, Role::Spawn)
                        && lane.outstanding.get(node).is_some_and(|jobs| jobs.is_running());
                    let live = reader.read(node);
                    again |= if was_counting || has_jobs || live.is_open { bit } else { 0 };
                    take(number, &live);
                }
                *unread = unread.map(|bits| bits | again);
            }
        }
    }
}
