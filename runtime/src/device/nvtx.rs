//! Shows regions as NVTX ranges to a tool such as Nsight.
//!
//! NVTX has no library to call. The tool names its own in an environment variable, and fills in
//! the tables of functions that we hand to it.

use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::ptr::{self, null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// The number of functions in each module; the numbers of modules and functions start at 1.
const MODULES: [usize; 6] = [16, 9, 15, 7, 16, 7];
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;

type Slot = AtomicPtr<c_void>;

static SLOTS: [[Slot; 16]; 6] = [const { [const { AtomicPtr::new(null_mut()) }; 16] }; 6];
static TABLES: [[AtomicPtr<Slot>; 17]; 6] =
    [const { [const { AtomicPtr::new(null_mut()) }; 17] }; 6];
static TOOL: OnceLock<Library> = OnceLock::new();

#[repr(C)]
struct Callbacks {
    size: usize,
    module_table: unsafe extern "C" fn(c_uint, *mut *const AtomicPtr<Slot>, *mut c_uint) -> c_int,
}

#[repr(C)]
struct VersionInfo {
    size: usize,
    version: u32,
    reserved: u32,
    set_tool_version: extern "C" fn(u32),
}

extern "C" fn export_table(id: u32) -> *const c_void {
    extern "C" fn ignore(_: u32) {}
    static CALLBACKS: Callbacks = Callbacks { size: size_of::<Callbacks>(), module_table };
    static VERSION: VersionInfo = VersionInfo {
        size: size_of::<VersionInfo>(),
        version: 3,
        reserved: 0,
        set_tool_version: ignore,
    };
    match id {
        1 => ptr::from_ref(&CALLBACKS).cast(),
        3 => ptr::from_ref(&VERSION).cast(),
        _ => null(),
    }
}

unsafe extern "C" fn module_table(
    module: c_uint,
    table: *mut *const AtomicPtr<Slot>,
    size: *mut c_uint,
) -> c_int {
    let module = (module as usize).wrapping_sub(1);
    let Some(&functions) = MODULES.get(module) else { return 0 };
    for function in 1..functions {
        TABLES[module][function].store(ptr::from_ref(&SLOTS[module][function]).cast_mut(), Relaxed);
    }
    // SAFETY: the tool passes pointers that are null or valid to write.
    unsafe {
        table.as_mut().into_iter().for_each(|table| *table = TABLES[module].as_ptr());
        size.as_mut().into_iter().for_each(|size| *size = functions as c_uint);
    }
    1
}

/// Returns whether a tool is attached.
pub(super) fn attach() -> bool {
    type Initialize = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
    let Some(path) = std::env::var_os("NVTX_INJECTION64_PATH") else { return false };
    // SAFETY: the variable names an NVTX tool, and this is the entry point that NVTX prescribes.
    unsafe {
        let Ok(tool) = Library::new(&path) else { return false };
        let accepted = tool
            .get::<Initialize>("InitializeInjectionNvtx2")
            .is_ok_and(|initialize| initialize(export_table) != 0);
        accepted && TOOL.set(tool).is_ok()
    }
}

fn function(number: usize) -> Option<*mut c_void> {
    TOOL.get().map(|_| SLOTS[0][number].load(Relaxed)).filter(|function| !function.is_null())
}

pub fn push<N: AsRef<CStr>>(name: impl FnOnce() -> N) {
    if let Some(push) = function(RANGE_PUSH) {
        // SAFETY: the tool has put its `nvtxRangePushA` there.
        unsafe {
            std::mem::transmute::<*mut c_void, unsafe extern "C" fn(*const c_char) -> c_int>(push)(
                name().as_ref().as_ptr(),
            )
        };
    }
}

pub fn pop() {
    if let Some(pop) = function(RANGE_POP) {
        // SAFETY: the tool has put its `nvtxRangePop` there.
        unsafe { std::mem::transmute::<*mut c_void, unsafe extern "C" fn() -> c_int>(pop)() };
    }
}
