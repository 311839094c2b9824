//! Random programs, run on the recorder and on a plain model of what it should say.

use super::{alone, rows, site};
use crate::clock::fake;
use crate::record::{ByHand, Guard, Scope, Session, Site, enter};
use crate::values::Value;
use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

enum Order {
    Enter(&'static Site, u8),
    Start(&'static Site, usize),
    /// Leaves this many blocks, by a panic if it is more than one.
    Exit(usize),
    Stop(usize),
}

/// A real thread that does as it is told.
struct Puppet {
    orders: Sender<Order>,
    done: Receiver<()>,
    thread: JoinHandle<()>,
}

impl Puppet {
    fn new(name: String) -> Self {
        let ((orders, inbox), (report, done)) = (channel(), channel());
        let obey = move || {
            let (mut blocks, mut by_hand) = (Vec::<Guard>::new(), BTreeMap::new());
            for order in inbox {
                match order {
                    Order::Enter(site, label) => {
                        blocks.push(enter(site, [Value::Integer(label.into())], || {}))
                    }
                    Order::Start(site, id) => {
                        _ = by_hand.insert(id, ByHand::new(enter(site, [], || {})))
                    }
                    Order::Stop(id) => drop(by_hand.remove(&id)),
                    Order::Exit(1) => drop(blocks.pop()),
                    Order::Exit(count) => {
                        let unwound: Vec<Guard> =
                            blocks.drain(blocks.len() - count..).rev().collect();
                        _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(move || {
                            let _unwound = unwound;
                            std::panic::resume_unwind(Box::new(()))
                        }));
                    }
                }
                report.send(()).unwrap();
            }
            // The thread ends with whatever it has open.
            std::mem::forget((blocks, by_hand));
        };
        Puppet { orders, done, thread: std::thread::Builder::new().name(name).spawn(obey).unwrap() }
    }

    fn tell(&self, order: Order) {
        self.orders.send(order).unwrap();
        self.done.recv().unwrap();
    }

    fn end(self) {
        drop(self.orders);
        self.thread.join().unwrap();
    }
}

struct Frame {
    name: String,
    /// Of a region that is ended by hand.
    id: Option<usize>,
    /// The path that counts the call, if that is to move to where the call ends.
    counted_in: Option<String>,
    has_moved: bool,
}

struct Thread {
    name: String,
    puppet: Puppet,
    stack: Vec<Frame>,
    /// Guards whose regions have been cut short.
    stale: Vec<usize>,
}

/// Calls and time by path.
type Sums = BTreeMap<String, (u128, u128)>;

impl Thread {
    fn new(index: usize) -> Self {
        let name = format!("puppet {index}");
        Thread { puppet: Puppet::new(name.clone()), name, stack: Vec::new(), stale: Vec::new() }
    }

    fn path(&self, depth: usize) -> String {
        self.stack[..=depth]
            .iter()
            .fold(self.name.clone(), |path, frame| format!("{path}/{}", frame.name))
    }

    fn open(&mut self, name: String, id: Option<usize>, paused: bool, sums: &mut Sums) {
        self.stack.push(Frame { name, id, counted_in: None, has_moved: false });
        let (path, top) = (self.path(self.stack.len() - 1), self.stack.len() - 1);
        sums.entry(path.clone()).or_default().0 += u128::from(!paused);
        self.stack[top].counted_in = (!paused).then_some(path);
    }

    fn close(&mut self, depth: usize, sums: &mut Sums) {
        if let Some(from) = &self.stack[depth].counted_in {
            sums.get_mut(from).unwrap().0 -= 1;
            sums.entry(self.path(depth)).or_default().0 += 1;
        }
        self.stack.remove(depth);
        self.stack[depth..].iter_mut().for_each(|frame| frame.has_moved = true);
    }

    /// Until its guard ends it, the recorder does not show a region that has moved.
    fn has_moved_from(&self, depth: usize) -> bool {
        self.stack[depth..].iter().any(|frame| frame.has_moved)
    }

    fn exit_blocks(&mut self, count: usize, sums: &mut Sums) {
        let blocks: Vec<usize> =
            (0..self.stack.len()).filter(|&depth| self.stack[depth].id.is_none()).collect();
        let Some(&outermost) = blocks.len().checked_sub(count).map(|at| &blocks[at]) else {
            return;
        };
        if self.stack[outermost..].iter().any(|frame| frame.has_moved && frame.id.is_some()) {
            return;
        }
        self.puppet.tell(Order::Exit(count));
        while self.stack.len() > outermost {
            self.stale.extend(self.stack.last().unwrap().id);
            self.close(self.stack.len() - 1, sums);
        }
    }
}

fn run(seed: u64, blocks: &[&'static Site], by_hand: &[&'static Site]) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut threads: Vec<Thread> = (0..3).map(Thread::new).collect();
    let (mut sums, mut paused, mut comparisons) = (Sums::new(), false, 0);
    for id in 0..400 {
        let index = random.usize(..threads.len());
        let thread = &mut threads[index];
        match random.u8(..100) {
            ..22 if thread.stack.len() < 8 => {
                // Two regions of one site that have both moved are one to the recorder.
                let (site, label) = (random.usize(..blocks.len()), random.u8(..2));
                if thread.stack.iter().all(|frame| !frame.name.starts_with(&format!("block{site}")))
                    || thread.stack.iter().all(|frame| frame.id.is_none() && !frame.has_moved)
                {
                    thread.puppet.tell(Order::Enter(blocks[site], label));
                    thread.open(format!("block{site}[k={label}]"), None, paused, &mut sums);
                }
            }
            22..34 => {
                let site = random.usize(..by_hand.len());
                if thread.stack.iter().all(|frame| frame.name != format!("hand{site}")) {
                    thread.puppet.tell(Order::Start(by_hand[site], id));
                    thread.open(format!("hand{site}"), Some(id), paused, &mut sums);
                }
            }
            34..50 => thread.exit_blocks(1, &mut sums),
            50..53 => thread.exit_blocks(random.usize(2..4), &mut sums),
            53..66 if !thread.stack.is_empty() => {
                let depth = random.usize(..thread.stack.len());
                if let Some(id) = thread.stack[depth].id {
                    thread.puppet.tell(Order::Stop(id));
                    thread.close(depth, &mut sums);
                }
            }
            66..68 => {
                thread.stale.pop().into_iter().for_each(|id| thread.puppet.tell(Order::Stop(id)))
            }
            68 if !thread.has_moved_from(0) => {
                std::mem::replace(thread, Thread::new(index)).puppet.end()
            }
            69..73 => {
                let wanted = random.u8(..3) == 0;
                assert_eq!(
                    Session::with(|session| session.set_paused(wanted)),
                    Some(std::mem::replace(&mut paused, wanted))
                );
            }
            73 => {
                Session::with(Session::reset);
                sums.clear();
                for thread in &mut threads {
                    (0..thread.stack.len())
                        .for_each(|depth| _ = sums.insert(thread.path(depth), (1, 0)));
                    thread
                        .stack
                        .iter_mut()
                        .filter(|frame| frame.has_moved)
                        .for_each(|frame| frame.counted_in = None);
                }
            }
            74..80 if threads.iter().all(|thread| !thread.has_moved_from(0)) => {
                compare(&sums, seed);
                comparisons += 1;
            }
            _ => {
                let ns = random.u64(1_000..5_000_000);
                fake::advance(ns);
                for thread in threads.iter().filter(|_| !paused) {
                    (0..thread.stack.len()).for_each(|depth| {
                        sums.entry(thread.path(depth)).or_default().1 += u128::from(ns)
                    });
                }
            }
        }
    }
    threads.into_iter().for_each(|thread| thread.puppet.end());
    comparisons
}

fn compare(sums: &Sums, seed: u64) {
    let mut rows = rows();
    rows.retain(|path, stats| path.contains('/') && (stats.calls, stats.total_ns) != (0, 0));
    let found: Sums =
        rows.iter().map(|(path, stats)| (path.clone(), (stats.calls, stats.total_ns))).collect();
    let expected: Sums = sums
        .iter()
        .filter(|(_, sums)| **sums != (0, 0))
        .map(|(path, sums)| (path.clone(), *sums))
        .collect();
    assert_eq!(found, expected, "seed {seed}");
    for (path, stats) in &rows {
        let children =
            expected.iter().filter(|(child, _)| child.rsplit_once('/').unwrap().0 == path);
        assert_eq!(
            stats.self_ns,
            stats.total_ns - children.map(|(_, sums)| sums.1).sum::<u128>(),
            "seed {seed}: {path}"
        );
    }
}

#[test]
fn random_programs_give_exactly_the_models_counts_and_times() {
    let mut comparisons = 0;
    for seed in 0..150 {
        let blocks = ["block0", "block1", "block2"].map(|name| site(name, Scope::Block, &["k"]));
        let by_hand = ["hand0", "hand1", "hand2"].map(|name| site(name, Scope::Hand, &[]));
        alone(|| comparisons += run(seed, &blocks, &by_hand));
    }
    assert!(comparisons > 500, "{comparisons}");
}
