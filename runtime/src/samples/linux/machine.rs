//! What differs between x86-64 and Arm.

use gimli::Register;
use std::arch::asm;

pub const STACK_POINTER: Register = cfg_select! {
    target_arch = "x86_64" => gimli::X86_64::RSP,
    target_arch = "aarch64" => gimli::AArch64::SP,
};
pub const FRAME_POINTER: Register = cfg_select! {
    target_arch = "x86_64" => gimli::X86_64::RBP,
    target_arch = "aarch64" => gimli::AArch64::X29,
};

/// Arm may sign a return address in the bits above these.
pub const ADDRESS_BITS: u64 = (1 << 48) - 1;

#[derive(Clone, Copy)]
pub struct Registers {
    pub code: u64,
    pub stack: u64,
    pub frame: u64,
    /// Arm's return address, until the function has saved it.
    pub link: Option<u64>,
}

impl Registers {
    pub fn of(context: &libc::ucontext_t) -> Self {
        let saved = &context.uc_mcontext;
        cfg_select! {
            target_arch = "x86_64" => {
                let [code, stack, frame] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP]
                    .map(|register| saved.gregs[register as usize] as u64);
                Registers { code, stack, frame, link: None }
            }
            target_arch = "aarch64" => {
                let (frame, link) = (saved.regs[29], Some(saved.regs[30]));
                Registers { code: saved.pc, stack: saved.sp, frame, link }
            }
        }
    }
}

/// Runs `work` on another stack. Unlike `swapcontext`, it needs nothing of the present one.
///
/// # Safety
/// `top` is aligned to 16 bytes, with room enough below it that nothing else uses.
pub unsafe fn on_stack(top: *mut u8, mut work: &mut dyn FnMut()) {
    extern "C" fn enter(work: &mut &mut dyn FnMut()) {
        work();
    }
    // SAFETY: the caller's promise. The old stack pointer waits in a register that `enter` keeps.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "mov r12, rsp", "mov rsp, {top}", "call {enter}", "mov rsp, r12",
            top = in(reg) top, enter = sym enter, in("rdi") &raw mut work, out("r12") _,
            clobber_abi("C"),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "mov x20, sp", "mov sp, {top}", "bl {enter}", "mov sp, x20",
            top = in(reg) top, enter = sym enter, in("x0") &raw mut work, out("x20") _,
            clobber_abi("C"),
        );
    }
}
