//! Memory for a lane, which is never freed, so any thread may keep a reference into it.
//!
//! It comes from the system and not from an allocator, which may hold a lock when a region opens:
//! the region may be inside the allocator, or in a signal handler that has interrupted it.

use super::room::Room;
use crate::os::pages::PAGE;
use std::alloc::{Layout, handle_alloc_error};
use std::cell::Cell;
use std::ptr;
use std::sync::atomic::AtomicU64;

/// Pages that are not touched cost nothing, so a chunk can be far larger than most lanes need.
const CHUNK: usize = 512 * 1024;

/// Runs some work so that a signal handler that interrupts it records nothing on this thread.
pub type Shield = fn(&mut dyn FnMut());

pub struct Arena {
    next: Cell<*mut u8>,
    left: Cell<usize>,
    pub(super) room: &'static Room,
    shield: Shield,
}

impl Arena {
    /// The arena lives in its own first chunk.
    pub fn new(room: &'static Room, shield: Shield) -> &'static Arena {
        let empty = || Arena { next: Cell::new(ptr::null_mut()), left: Cell::new(0), room, shield };
        let first = empty();
        let arena = first.keep(empty());
        arena.next.set(first.next.get());
        arena.left.set(first.left.get());
        arena
    }

    /// For a change that a signal handler's regions must not find half made.
    pub fn undisturbed(&self, mut change: impl FnMut()) {
        (self.shield)(&mut change);
    }

    pub fn is_short_of_memory(&self) -> bool {
        self.room.is_short_of_memory()
    }

    #[inline]
    pub fn keep<T>(&self, value: T) -> &'static T {
        self.keep_made(|| value)
    }

    /// Inlined, it makes the value in its place, so a large one takes no stack.
    #[inline(always)]
    pub fn keep_made<T>(&self, make: impl FnOnce() -> T) -> &'static T {
        let place = self.reserve(size_of::<T>(), const { alignment::<T>() }).cast::<T>();
        // SAFETY: `reserve` gave aligned room for a value, which nothing else will use.
        unsafe {
            place.write(make());
            &*place
        }
    }

    pub fn keep_text(&self, text: &str) -> &'static str {
        str::from_utf8(self.keep_each(text.len(), |at| text.as_bytes()[at])).unwrap_or_default()
    }

    pub fn keep_each<T>(&self, count: usize, mut make: impl FnMut(usize) -> T) -> &'static [T] {
        if count == 0 {
            return &[];
        }
        let start = self.reserve(count * size_of::<T>(), const { alignment::<T>() }).cast::<T>();
        // SAFETY: `reserve` gave aligned room for `count` values, which nothing else will use.
        unsafe {
            (0..count).for_each(|at| start.add(at).write(make(at)));
            std::slice::from_raw_parts(start, count)
        }
    }

    /// They take no memory until they are touched.
    pub(super) fn zeros(&self, count: usize) -> &'static [AtomicU64] {
        let start = self.reserve(count * size_of::<AtomicU64>(), 128);
        // SAFETY: the room is aligned, and like all that `reserve` gives, still zero.
        unsafe { std::slice::from_raw_parts(start.cast(), count) }
    }

    #[inline(never)]
    fn reserve(&self, size: usize, alignment: usize) -> *mut u8 {
        let mut start = ptr::null_mut();
        self.undisturbed(|| {
            let mut padding = self.next.get().addr().wrapping_neg() % alignment;
            if padding + size > self.left.get() {
                let bytes = size.next_multiple_of(CHUNK);
                let chunk = self.room.map(bytes);
                self.next
                    .set(chunk.unwrap_or_else(|| handle_alloc_error(Layout::new::<[u8; CHUNK]>())));
                self.left.set(bytes);
                padding = 0;
            }
            start = self.next.get().wrapping_add(padding);
            self.next.set(start.wrapping_add(size));
            self.left.set(self.left.get() - padding - size);
        });
        start
    }
}

const fn alignment<T>() -> usize {
    assert!(align_of::<T>() <= PAGE && size_of::<T>() > 0);
    align_of::<T>()
}
