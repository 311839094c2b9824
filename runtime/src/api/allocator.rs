use crate::backend::{allocated, freed};
use core::alloc::{GlobalAlloc, Layout};

/// Wraps a global allocator, and counts allocations and bytes by call path, and the process's
/// peak. With `profile` off it only passes calls on.
///
/// ```
/// use std::alloc::System;
///
/// #[global_allocator]
/// static ALLOCATOR: profiled::CountingAllocator<System> = profiled::CountingAllocator::new(System);
/// ```
#[derive(Debug, Default)]
pub struct CountingAllocator<A>(A);

impl<A> CountingAllocator<A> {
    /// Wraps `allocator`.
    pub const fn new(allocator: A) -> Self {
        CountingAllocator(allocator)
    }
}

#[inline(always)]
fn counted(block: *mut u8, size: usize, replaces: usize) -> *mut u8 {
    if !block.is_null() {
        allocated(size, replaces);
    }
    block
}

// SAFETY: every call goes to the inner allocator unchanged, and counting does not unwind.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        counted(unsafe { self.0.alloc(layout) }, layout.size(), 0)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        counted(unsafe { self.0.alloc_zeroed(layout) }, layout.size(), 0)
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        counted(unsafe { self.0.realloc(block, layout, size) }, size, layout.size())
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        freed(layout.size());
        // SAFETY: the caller's promises are passed on.
        unsafe { self.0.dealloc(block, layout) }
    }
}
