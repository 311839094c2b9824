//! A real thread that opens and closes regions as it is told.

use super::rig::Rig;
use crate::region::{self, ByHand, TaskRegion};
use crate::site::Site;
use crate::tree::Node;
use crate::values::Value;
use std::any::Any;
use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::JoinHandle;

pub enum Order {
    Enter(&'static Site, u8),
    /// This many whole calls, each of so many nanoseconds.
    Repeat(&'static Site, u8, u64, u64),
    Start(&'static Site, usize),
    Stop(usize),
    EnterContext(&'static Node),
    /// The site is there for the first poll.
    Poll(&'static TaskRegion, Option<&'static Site>),
    /// Leaves this many blocks, contexts and polls, by a panic if it is more than one.
    Leave(usize),
    Nothing,
}

pub struct Puppet {
    orders: Sender<Order>,
    places: Receiver<&'static Node>,
    thread: JoinHandle<()>,
}

impl Puppet {
    /// It takes a lane at once, which is the one that was given back last.
    pub fn new(rig: Rig, name: String) -> Self {
        let ((orders, inbox), (answer, places)) = (channel(), channel());
        let obey = move || {
            let (mut scopes, mut by_hand) = (Vec::<Box<dyn Any>>::new(), BTreeMap::new());
            let enter = |site, label: u8| rig.enter(site, &[Value::Integer(label.into())]);
            for order in inbox {
                match order {
                    Order::Enter(site, label) => scopes.push(Box::new(enter(site, label))),
                    Order::Repeat(site, label, calls, ns) => {
                        (0..calls).for_each(|_| drop((enter(site, label), rig.clocks.advance(ns))))
                    }
                    Order::Start(site, id) => {
                        _ = by_hand.insert(id, ByHand::new(rig.enter(site, &[])))
                    }
                    Order::Stop(id) => drop(by_hand.remove(&id)),
                    Order::EnterContext(place) => scopes
                        .push(Box::new(rig.with_lane(|lane| region::open_job(lane, place, true)))),
                    Order::Poll(task, site) => {
                        scopes.push(Box::new(task.poll(rig.recorder)));
                        site.inspect(|site| task.begin(rig.enter(site, &[])));
                    }
                    Order::Leave(1) => drop(scopes.pop()),
                    Order::Leave(count) => {
                        let unwound: Vec<_> = scopes.drain(scopes.len() - count..).rev().collect();
                        _ = catch_unwind(AssertUnwindSafe(move || {
                            let _unwound = unwound;
                            resume_unwind(Box::new(()))
                        }));
                    }
                    Order::Nothing => {}
                }
                answer.send(rig.with_lane(|lane| region::spawn(lane, 0).unwrap().0)).unwrap();
            }
            // The thread ends with whatever it has open.
            std::mem::forget((scopes, by_hand));
        };
        let puppet = Puppet {
            orders,
            places,
            thread: std::thread::Builder::new().name(name).spawn(obey).unwrap(),
        };
        puppet.tell(Order::Nothing);
        puppet
    }

    /// Returns a context of where the thread is afterwards.
    pub fn tell(&self, order: Order) -> &'static Node {
        self.orders.send(order).unwrap();
        self.places.recv().unwrap()
    }

    pub fn end(self) {
        drop(self.orders);
        self.thread.join().unwrap();
    }
}
