//! Shows regions as NVTX ranges to a tool such as Nsight.
//!
//! NVTX has no library to call. The tool names its own in an environment variable, and fills in
//! the tables of functions that we hand to it.

use libloading::Library;
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::mem::transmute;
use std::ptr::{self, null, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

/// The number of functions in each module; the numbers of modules and functions start at 1.
const MODULES: [usize; 6] = [16, 9, 15, 7, 16, 7];
const RANGE_PUSH: usize = 9;
const RANGE_POP: usize = 11;

type Slot = AtomicPtr<c_void>;

// The tool asks for these through a callback that has no argument of ours, so they are statics.
static SLOTS: [[Slot; 16]; 6] = [const { [const { AtomicPtr::new(null_mut()) }; 16] }; 6];
static TABLES: [[AtomicPtr<Slot>; 17]; 6] =
    [const { [const { AtomicPtr::new(null_mut()) }; 17] }; 6];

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

/// A tool that has filled in the tables.
pub struct Tool {
    _library: Library,
}

impl Tool {
    pub(super) fn attach() -> Option<Tool> {
        type Initialize = unsafe extern "C" fn(extern "C" fn(u32) -> *const c_void) -> c_int;
        let path = std::env::var_os("NVTX_INJECTION64_PATH")?;
        // SAFETY: the variable names an NVTX tool, and this is the entry point that NVTX prescribes.
        unsafe {
            let library = Library::new(&path).ok()?;
            let initialize = *library.get::<Initialize>("InitializeInjectionNvtx2").ok()?;
            (initialize(export_table) != 0).then_some(Tool { _library: library })
        }
    }

    pub fn push(&self, name: &CStr) {
        type Push = Option<unsafe extern "C" fn(*const c_char) -> c_int>;
        // SAFETY: the slot is null, or the tool has put its `nvtxRangePushA` there.
        unsafe {
            transmute::<*mut c_void, Push>(function(RANGE_PUSH)).map(|push| push(name.as_ptr()))
        };
    }

    pub fn pop(&self) {
        type Pop = Option<unsafe extern "C" fn() -> c_int>;
        // SAFETY: the slot is null, or the tool has put its `nvtxRangePop` there.
        unsafe { transmute::<*mut c_void, Pop>(function(RANGE_POP)).map(|pop| pop()) };
    }
}

fn function(number: usize) -> *mut c_void {
    SLOTS[0][number].load(Relaxed)
}
