//! CUPTI's activity records. Each version adds fields at the end, so these are only the first ones,
//! which CUDA 12 and 13 share.

use crate::device::activity::{Activity, StreamId};
use std::ffi::{CStr, c_char};

const COPY: u32 = 1;
const FILL: u32 = 2;
/// The other kind of record for kernels would make them run one at a time.
const CONCURRENT_KERNEL: u32 = 10;
const PEER_COPY: u32 = 22;

pub const KINDS: [u32; 4] = [CONCURRENT_KERNEL, COPY, FILL, PEER_COPY];

#[repr(C)]
struct Kernel {
    _kind_and_configuration: [u32; 4],
    times: [u64; 2],
    _children_end: u64,
    place: Place,
    _dimensions_and_memory: [u32; 10],
    launch: u32,
    _grid: i64,
    name: *const c_char,
}

/// A copy or a fill.
#[repr(C)]
struct Transfer {
    _kind: u32,
    direction: u8,
    bytes: u64,
    times: [u64; 2],
    place: Place,
    launch: u32,
}

#[repr(C)]
struct PeerCopy {
    _transfer: [u32; 11],
    _devices_and_contexts: [u32; 4],
    launch: u32,
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Place {
    device: u32,
    _context: u32,
    stream: u32,
}

/// `None` for a kind that we have not asked for.
///
/// # Safety
/// It points to a record, which lasts for `'a`.
pub unsafe fn read<'a>(record: *const u32) -> Option<Activity<'a>> {
    let activity = |launch, name, [start_ns, end_ns]: [u64; 2], place: Place, bytes| {
        let stream = StreamId { device: place.device, stream: place.stream };
        Some(Activity { launch, name, start_ns, end_ns, stream, bytes })
    };
    // SAFETY: a record begins with its kind, which tells the layout of the rest.
    unsafe {
        match *record {
            CONCURRENT_KERNEL => {
                let Kernel { launch, name, times, place, .. } = *record.cast();
                let name = if name.is_null() { c"unnamed kernel" } else { CStr::from_ptr(name) };
                activity(launch, name.to_bytes(), times, place, None)
            }
            kind @ (COPY | FILL | PEER_COPY) => {
                let Transfer { launch, direction, bytes, times, place, .. } = *record.cast();
                let (launch, name) = match kind {
                    COPY => (launch, copy_name(direction)),
                    FILL => (launch, "fill memory"),
                    _ => ((*record.cast::<PeerCopy>()).launch, copy_name(BETWEEN_DEVICES)),
                };
                activity(launch, name.as_bytes(), times, place, Some(bytes))
            }
            _ => None,
        }
    }
}

const BETWEEN_DEVICES: u8 = 10;

/// An array is on the device.
fn copy_name(direction: u8) -> &'static str {
    match direction {
        1 | 3 => "copy to device",
        2 | 4 => "copy to host",
        5..=8 => "copy within device",
        9 => "copy within host",
        BETWEEN_DEVICES => "copy between devices",
        _ => "copy",
    }
}

#[test]
fn the_fields_are_where_nvidias_headers_have_them() {
    use std::mem::offset_of;
    let kernel = [offset_of!(Kernel, times), offset_of!(Kernel, launch), offset_of!(Kernel, name)];
    assert_eq!(kernel, [16, 92, 104]);
    assert_eq!([offset_of!(Transfer, launch), offset_of!(PeerCopy, launch)], [44, 60]);
}
