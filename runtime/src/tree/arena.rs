//! Memory for a lane, which is never freed, so any thread may keep a reference into it.
//!
//! It comes from the system and not from the global allocator, which may itself be annotated
//! and hold a lock.

use std::alloc::{GlobalAlloc, Layout, System, handle_alloc_error};
use std::cell::Cell;
use std::ptr;

const CHUNK: usize = 16 * 1024;
/// Keeps two threads' trees off each other's cache lines.
const CHUNK_ALIGNMENT: usize = 128;

pub struct Arena {
    next: Cell<*mut u8>,
    left: Cell<usize>,
}

impl Arena {
    /// The arena lives in its own first chunk.
    pub fn new() -> &'static Arena {
        let empty = || Arena { next: Cell::new(ptr::null_mut()), left: Cell::new(0) };
        let first = empty();
        let arena = first.keep(empty());
        arena.next.set(first.next.get());
        arena.left.set(first.left.get());
        arena
    }

    pub fn keep<T>(&self, value: T) -> &'static T {
        let mut value = Some(value);
        &self.keep_each(1, |_| value.take().expect("it is called once"))[0]
    }

    pub fn keep_text(&self, text: &str) -> &'static str {
        str::from_utf8(self.keep_each(text.len(), |at| text.as_bytes()[at])).unwrap_or_default()
    }

    pub fn keep_each<T>(&self, count: usize, mut make: impl FnMut(usize) -> T) -> &'static [T] {
        const { assert!(align_of::<T>() <= CHUNK_ALIGNMENT && size_of::<T>() > 0) };
        if count == 0 {
            return &[];
        }
        let start = self.reserve(count * size_of::<T>(), align_of::<T>()).cast::<T>();
        // SAFETY: `reserve` gave aligned room for `count` values, which nothing else will use.
        unsafe {
            (0..count).for_each(|at| start.add(at).write(make(at)));
            std::slice::from_raw_parts(start, count)
        }
    }

    fn reserve(&self, size: usize, alignment: usize) -> *mut u8 {
        let mut padding = self.next.get().addr().wrapping_neg() % alignment;
        if padding + size > self.left.get() {
            let room = size.next_multiple_of(CHUNK);
            let layout =
                Layout::from_size_align(room, CHUNK_ALIGNMENT).unwrap_or(Layout::new::<u8>());
            // SAFETY: the layout is not empty.
            let chunk = unsafe { System.alloc(layout) };
            if chunk.is_null() || layout.size() < size {
                handle_alloc_error(layout);
            }
            self.next.set(chunk);
            self.left.set(room);
            padding = 0;
        }
        let start = self.next.get().wrapping_add(padding);
        self.next.set(start.wrapping_add(size));
        self.left.set(self.left.get() - padding - size);
        start
    }
}
