//! Every interleaving of the few things that the recorder's threads share.

#![cfg(all(test, loom))]

#[allow(dead_code)]
#[path = "../../../runtime/src/shared.rs"]
mod shared;

use loom::cell::UnsafeCell;
use loom::{model, thread};
use shared::{Counter, Handover, Link, Pausable, Stopwatch};

fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Loom reports a read of `plain` that does not come after its write.
struct Item {
    plain: UnsafeCell<u32>,
    next: Link<Item>,
}

// SAFETY: that is what is being checked.
unsafe impl Sync for Item {}

impl Item {
    fn new(value: u32) -> &'static Item {
        let item = leak(Item { plain: UnsafeCell::new(0), next: Link::new() });
        item.add(value);
        item
    }

    fn add(&self, more: u32) {
        // SAFETY: loom checks the access.
        self.plain.with_mut(|plain| unsafe { *plain += more });
    }

    fn read(&self) -> u32 {
        // SAFETY: loom checks the access.
        self.plain.with(|plain| unsafe { *plain })
    }
}

#[test]
fn a_list_loses_no_item_and_shows_only_whole_ones() {
    model(|| {
        let list = leak(Link::<Item>::new());
        let writers = [1, 2]
            .map(|value| thread::spawn(move || list.append(Item::new(value), |item| &item.next)));
        assert!(list.walk(|item| &item.next).all(|item| item.read() > 0));
        writers.into_iter().for_each(|writer| writer.join().unwrap());
        assert_eq!(list.walk(|item| &item.next).map(Item::read).sum::<u32>(), 3);
    });
}

#[test]
fn a_lane_has_one_owner_at_a_time_who_sees_all_that_the_last_one_wrote() {
    model(|| {
        let (idle, lane) = (leak(Handover::<Item>::new()), Item::new(0));
        let use_and_give_back = move |lane: &'static Item| {
            lane.add(1);
            // SAFETY: this thread is done with it.
            unsafe { idle.put(lane) };
        };
        let later = [(); 2].map(|()| thread::spawn(move || idle.take().map(use_and_give_back)));
        use_and_give_back(lane);
        let owners = 1 + later.into_iter().filter_map(|thread| thread.join().unwrap()).count();
        assert_eq!(lane.read() as usize, owners);
    });
}

#[test]
fn a_reader_never_counts_a_call_twice() {
    model(|| {
        let (watch, calls) = (leak(Stopwatch::new()), leak(Counter::new()));
        let owner = thread::spawn(move || {
            for (start, stop) in [(10, 30), (50, 55)] {
                calls.add(1);
                watch.start(start);
                watch.stop(stop);
            }
        });
        // Before, inside and after each call, as of time 60.
        assert!([0, 50, 20, 30, 25].contains(&watch.read(60)) && calls.get() <= 2);
        owner.join().unwrap();
        assert_eq!((watch.read(60), calls.get()), (25, 2));
    });
}

#[test]
fn a_clock_is_either_paused_or_not() {
    model(|| {
        let clock = leak(Pausable::new());
        let pauser = thread::spawn(move || (clock.pause_at(100), clock.resume_from(100, 900)));
        assert!([1000, 100, 200].contains(&clock.read(|| 1000)));
        pauser.join().unwrap();
        assert_eq!(clock.read(|| 1000), 200);
    });
}

#[test]
fn bytes_from_several_threads_all_count() {
    model(|| {
        let bytes = leak(Counter::new());
        let other = thread::spawn(move || bytes.add_from_any_thread(1));
        bytes.add_from_any_thread(2);
        other.join().unwrap();
        assert_eq!(bytes.get(), 3);
    });
}
