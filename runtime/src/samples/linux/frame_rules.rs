//! How to get from a function's frame to its caller's, from the tables that exceptions use.
//!
//! Only the two entries that matter are copied, since the library may be unloaded at any moment.

use super::machine::{FRAME_POINTER, STACK_POINTER};
use super::memory::Memory;
use super::modules::Module;
use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameOffset, EndianSlice, FrameDescriptionEntry,
    NativeEndian, Operation, Register, RegisterRule, UnwindContext, UnwindContextStorage,
    UnwindExpression, UnwindSection, UnwindTableRow,
};
use std::ops::Range;

/// Where the stack pointer was before the call, which the other places count from.
#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Base {
    /// The stack ends here.
    Unknown = 0,
    AboveStack(i64),
    AboveFrame(i64),
    /// GCC keeps it in the frame of a function that realigns its stack.
    KeptInFrame(i64),
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Saved {
    InItsRegister = 0,
    AtBase(i64),
    AtFrame(i64),
}

/// It holds for the code from `from` up to `to`. All zeros holds for none.
#[derive(Clone, Copy)]
pub struct Rule {
    pub from: u64,
    pub to: u64,
    pub base: Base,
    pub return_address: Saved,
    pub frame: Saved,
}

type Bytes<'a> = EndianSlice<'a, NativeEndian>;
/// Room for the entries of a function of any likely size.
pub type Buffer = [u8; 1 << 14];

/// With this, gimli does not allocate.
struct OnTheStack;

impl UnwindContextStorage<usize> for OnTheStack {
    type Rules = [(Register, RegisterRule<usize>); 40];
    type Stack = [UnwindTableRow<usize, Self>; 4];
}

/// The address of the entry of the last function that begins at or before `code`.
fn search_index(memory: Memory, index: u64, code: u64) -> Option<u64> {
    /// The version, and the encodings that every linker uses.
    const HEADER: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
    let [header, _, count] = memory.value::<[u32; 3]>(index)?;
    let pair = |at: u32| {
        let offsets = memory.value::<[u32; 2]>(index.wrapping_add(12 + 8 * u64::from(at)))?;
        Some(offsets.map(|offset| index.wrapping_add_signed((offset as i32).into())))
    };
    let (mut low, mut high, mut found) = (0, count, None);
    while header.to_ne_bytes() == HEADER && low < high {
        let middle = low.midpoint(high);
        match pair(middle)? {
            [start, entry] if start <= code => (low, found) = (middle + 1, Some(entry)),
            _ => high = middle,
        }
    }
    found
}

struct Entries<'a> {
    section: EhFrame<Bytes<'a>>,
    bases: BaseAddresses,
    function: FrameDescriptionEntry<Bytes<'a>>,
}

impl<'a> Entries<'a> {
    /// Makes a section of the function's entry and the common one that it refers to.
    fn copy(memory: Memory, module: &Module, code: u64, buffer: &'a mut Buffer) -> Option<Self> {
        let own = search_index(memory, module.frame_index, code)?;
        let [own_length, back] = memory.value::<[u32; 2]>(own)?;
        let common = own.wrapping_add(4).wrapping_sub(back.into());
        let at = 4 + memory.value::<u32>(common)? as usize;
        let bytes = buffer.get_mut(..at + 4 + own_length as usize)?;
        memory.read(common, &mut bytes[..at])?;
        memory.read(own, &mut bytes[at..])?;
        bytes.get_mut(at + 4..at + 8)?.copy_from_slice(&(at as u32 + 4).to_ne_bytes());

        let mut section = EhFrame::new(bytes, NativeEndian);
        if cfg!(target_arch = "aarch64") {
            section.set_vendor(gimli::Vendor::AArch64);
        }
        let bases = BaseAddresses::default().set_eh_frame(own.wrapping_sub(at as u64));
        let function = section.fde_from_offset(&bases, EhFrameOffset(at), EhFrame::cie_from_offset);
        let function = function.ok().filter(|function| function.contains(code))?;
        Some(Entries { section, bases, function })
    }

    /// The offset, if the expression begins with one from the frame pointer.
    fn offset_from_frame(&self, expression: UnwindExpression<usize>) -> Option<i64> {
        let mut operations =
            expression.get(&self.section).ok()?.operations(self.function.cie().encoding());
        match operations.next() {
            Ok(Some(Operation::RegisterOffset { register: FRAME_POINTER, offset, .. })) => {
                Some(offset)
            }
            _ => None,
        }
    }

    fn rule(&self, code: u64) -> Option<Rule> {
        let mut context = UnwindContext::<usize, OnTheStack>::new_in();
        let row = self
            .function
            .unwind_info_for_address(&self.section, &self.bases, &mut context, code)
            .ok()?;
        let saved = |register| match row.register(register) {
            None | Some(RegisterRule::SameValue) => Some(Saved::InItsRegister),
            Some(RegisterRule::Offset(offset)) => Some(Saved::AtBase(offset)),
            Some(RegisterRule::Expression(place)) => {
                self.offset_from_frame(place).map(Saved::AtFrame)
            }
            Some(_) => None,
        };
        let base = match *row.cfa() {
            _ if self.function.is_signal_trampoline() => return None,
            CfaRule::RegisterAndOffset { register: STACK_POINTER, offset } => {
                Base::AboveStack(offset)
            }
            CfaRule::RegisterAndOffset { register: FRAME_POINTER, offset } => {
                Base::AboveFrame(offset)
            }
            CfaRule::RegisterAndOffset { .. } => return None,
            // The other expression in use is that of x86's stubs for calls into libraries.
            CfaRule::Expression(place) => {
                self.offset_from_frame(place).map_or(Base::AboveStack(8), Base::KeptInFrame)
            }
        };
        Some(Rule {
            from: row.start_address(),
            to: row.end_address(),
            base,
            return_address: saved(self.function.cie().return_address_register())?,
            frame: saved(FRAME_POINTER)?,
        })
    }
}

/// Code with no rule gets one that ends the stack.
pub fn find(memory: Memory, module: &Module, code: u64, buffer: &mut Buffer) -> Rule {
    Entries::copy(memory, module, code, buffer).and_then(|entries| entries.rule(code)).unwrap_or(
        Rule {
            from: code,
            to: code + 1,
            base: Base::Unknown,
            return_address: Saved::InItsRegister,
            frame: Saved::InItsRegister,
        },
    )
}

/// The code of the function around an address, also where no symbol names it.
pub fn function_around(memory: Memory, module: &Module, code: u64) -> Option<Range<u64>> {
    let buffer = &mut [0; _];
    let function = Entries::copy(memory, module, code, buffer)?.function;
    Some(function.initial_address()..function.end_address())
}
