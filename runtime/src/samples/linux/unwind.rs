//! Follows a stack from the registers of an interrupted thread. A bad frame ends the stack.

use super::frame_rules::{self, Base, Buffer, Rule, Saved};
use super::machine::{ADDRESS_BITS, Registers};
use super::memory::{Memory, StackMemory};
use super::modules::{Files, Module, NO_FILE, Recent, pack};

/// How many different addresses a stack keeps, and how many frames it may take to find them.
pub const MAX_ADDRESSES: usize = 48;
const MAX_FRAMES: usize = 192;
const CACHED_RULES: usize = 2048;

/// All zeros is a new one.
pub struct Unwinder {
    libraries: Recent,
    /// Their ranges are packed with the file, so unloading a library makes none of them wrong.
    rules: [Rule; CACHED_RULES],
    buffer: Buffer,
}

pub struct Process<'a> {
    pub memory: Memory,
    pub files: &'a Files,
    pub stack: StackMemory,
    pub lasting: &'a [Module],
}

impl Unwinder {
    /// Fills in packed addresses, the innermost first, and returns how many. Each is there once,
    /// so the depth of a recursion makes no new stack.
    pub fn unwind(
        &mut self,
        process: &Process,
        mut at: Registers,
        addresses: &mut [u64; MAX_ADDRESSES],
    ) -> usize {
        let (memory, mut count) = (process.memory, 0);
        self.libraries.begin_sample();
        for _ in 0..MAX_FRAMES {
            let module = process
                .lasting
                .iter()
                .copied()
                .find(|module| module.contains(at.code))
                .or_else(|| self.libraries.find(memory, process.files, at.code));
            let address = module.map_or(pack(NO_FILE, 0), |module| {
                pack(module.file, at.code.wrapping_sub(module.bias))
            });
            if !addresses[..count].contains(&address) {
                addresses[count] = address;
                count += 1;
            }
            let module = module.filter(|_| count < MAX_ADDRESSES);
            let rule = module.map(|module| self.rule(memory, &module, at.code, address));
            match rule.and_then(|rule| caller(rule, at, |place| process.stack.word(place))) {
                Some(registers) => at = registers,
                None => break,
            }
        }
        count
    }

    fn rule(&mut self, memory: Memory, module: &Module, code: u64, packed: u64) -> Rule {
        // Neighbouring instructions share a rule, so they look in the same two places first.
        let slot = |key: u64| (key.wrapping_mul(crate::site::SPREAD) >> 40) as usize % CACHED_RULES;
        let slots = [slot(packed >> 9), slot(!packed)];
        let holds = |rule: &Rule| (rule.from..rule.to).contains(&packed);
        slots.iter().map(|&slot| self.rules[slot]).find(holds).unwrap_or_else(|| {
            let found = frame_rules::find(memory, module, code, &mut self.buffer);
            let packed_as = |address: u64| packed.wrapping_add(address.wrapping_sub(code));
            let rule = Rule { from: packed_as(found.from), to: packed_as(found.to), ..found };
            slots.iter().for_each(|&slot| self.rules[slot] = rule);
            rule
        })
    }
}

fn caller(rule: Rule, at: Registers, word: impl Fn(u64) -> Option<u64>) -> Option<Registers> {
    let stack = match rule.base {
        Base::Unknown => return None,
        Base::AboveStack(offset) => at.stack.wrapping_add_signed(offset),
        Base::AboveFrame(offset) => at.frame.wrapping_add_signed(offset),
        Base::KeptInFrame(offset) => word(at.frame.wrapping_add_signed(offset))?,
    };
    let restore = |saved, register| match saved {
        Saved::InItsRegister => register,
        Saved::AtBase(offset) => word(stack.wrapping_add_signed(offset)),
        Saved::AtFrame(offset) => word(at.frame.wrapping_add_signed(offset)),
    };
    let frame = restore(rule.frame, Some(at.frame))?;
    // The call is the instruction before the return address, and may be on another line.
    let code = (restore(rule.return_address, at.link)? & ADDRESS_BITS).checked_sub(1)?;
    (stack >= at.stack).then_some(Registers { code, stack, frame, link: None })
}
