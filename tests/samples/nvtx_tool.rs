//! An NVTX tool that prints each range in parentheses.

use std::ffi::{CStr, c_char};
use std::io::Write;

#[repr(C)]
struct Callbacks {
    size: usize,
    module_table: extern "C" fn(u32, &mut *const *mut usize, &mut u32) -> i32,
}

extern "C" fn push(name: *const c_char) -> i32 {
    print!("({}", unsafe { CStr::from_ptr(name) }.to_str().unwrap());
    0
}

extern "C" fn pop() -> i32 {
    print!(")");
    std::io::stdout().flush().is_err().into()
}

#[unsafe(no_mangle)]
unsafe extern "C" fn InitializeInjectionNvtx2(export_table: extern "C" fn(u32) -> &'static Callbacks) -> i32 {
    let (mut core, mut size) = (std::ptr::null(), 0);
    let found = (export_table(1).module_table)(1, &mut core, &mut size);
    assert_eq!(size, 16);
    unsafe { (**core.add(9), **core.add(11)) = (push as *const () as usize, pop as *const () as usize) };
    found
}
