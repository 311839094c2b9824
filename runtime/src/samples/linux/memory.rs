//! Reads the program's memory through the kernel, so that a wrong address or a library that has
//! just been unloaded is an error, and never a crash.

use crate::os::pages::PAGE;
use crate::os::tasks;
use std::mem::MaybeUninit;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub struct Memory {
    /// The process's own id would not do once its main thread has ended.
    pub task: libc::pid_t,
}

impl Memory {
    pub fn of_this_thread() -> Self {
        Memory { task: tasks::own_id() }
    }

    fn read_raw(self, address: u64, to: *mut u8, length: usize) -> Option<()> {
        let ours = libc::iovec { iov_base: to.cast(), iov_len: length };
        let theirs = libc::iovec { iov_base: address as *mut _, iov_len: length };
        // SAFETY: both callers have room for `length` bytes, and the kernel checks the address.
        let read = unsafe { libc::process_vm_readv(self.task, &ours, 1, &theirs, 1, 0) };
        (read == length as isize).then_some(())
    }

    pub fn read(self, address: u64, into: &mut [u8]) -> Option<()> {
        self.read_raw(address, into.as_mut_ptr(), into.len())
    }

    pub fn value<T: object::Pod>(self, address: u64) -> Option<T> {
        let mut value = MaybeUninit::<T>::uninit();
        self.read_raw(address, value.as_mut_ptr().cast(), size_of::<T>())?;
        // SAFETY: it has been filled, and any bytes are a valid `Pod`.
        Some(unsafe { value.assume_init() })
    }

    /// Some containers forbid the call.
    pub fn is_readable(self) -> bool {
        static ANYTHING: u8 = 1;
        self.value::<u8>(&raw const ANYTHING as u64).is_some()
    }
}

/// A stack that is being followed. The thread's own is read directly, since a call for each page
/// would be most of a sample's cost. Any other, such as a coroutine's, is read through the kernel.
pub struct StackMemory {
    memory: Memory,
    own: Range<u64>,
}

impl StackMemory {
    /// `bottom` is how far down the thread's stack is known to reach, or 0.
    pub fn new(memory: Memory, is_main: bool, pointer: u64, bottom: &AtomicU64) -> Self {
        unsafe extern "C" {
            safe static __libc_stack_end: usize;
        }
        /// A deeper one is taken for another.
        const DEEPEST: u64 = 1 << 20;
        // The C library keeps its record of a thread just above the stack, but for the main thread.
        let top = if is_main { __libc_stack_end } else { crate::os::thread::id() } as u64;
        let top = if top.wrapping_sub(pointer) < DEEPEST { top } else { 0 };
        let is_of_this_stack = |known: &u64| top.wrapping_sub(*known) <= 2 * DEEPEST;
        let mut known = Some(bottom.load(Relaxed)).filter(is_of_this_stack).unwrap_or(top);
        // There is a gap or a guard page below each stack, so this never gets into another.
        while known > pointer
            && let below = (known - 1) / PAGE as u64 * PAGE as u64
            && memory.value::<u8>(below).is_some()
        {
            known = below;
            bottom.store(known, Relaxed);
        }
        StackMemory { memory, own: if known <= pointer { pointer..top } else { 0..0 } }
    }

    pub fn word(&self, address: u64) -> Option<u64> {
        match self.own.contains(&address) && address.is_multiple_of(8) {
            // SAFETY: it is in the part of its stack that this thread is using.
            true => Some(unsafe { (address as *const u64).read_volatile() }),
            false => self.memory.value(address),
        }
    }
}
