//! What is recorded beside calls and time. Each file is the one home of its measure. What a measure
//! sums for each path goes into `sums`; whatever else it keeps for a thread is a field below.

mod device_time;
mod memory;
mod messages;
mod scheduling;
mod sums;
mod timeline;
mod work;

pub use device_time::{DeviceTime, OwnDeviceTime};
pub use memory::{Heap, HeapShare, OwnHeapShare};
#[cfg(feature = "mpi")]
pub use messages::{MessageBytes, Way};
pub use messages::{OwnSent, Sent, SentTotals};
pub use scheduling::Scheduling;
pub use sums::{Adder, OwnSums, Sums};
pub use timeline::{Log, LoggedCall, OwnLog};
pub use work::DeclaredWork;

use crate::device::Devices;
use crate::timing::Clock;
use crate::tree::{Arena, SideTable};

/// One thread's measures.
pub struct OwnMeasures {
    pub sums: OwnSums,
    pub heap: OwnHeapShare,
    pub sent: OwnSent,
    pub device_time: OwnDeviceTime,
    pub log: OwnLog,
    pub scheduling: Scheduling,
}

pub struct Measures {
    pub sums: SideTable<Sums>,
    pub heap: HeapShare,
    pub sent: Sent,
    pub device_time: DeviceTime,
    pub log: Log,
    pub scheduling: &'static Scheduling,
}

impl OwnMeasures {
    pub fn new(
        arena: &'static Arena,
        clock: &'static Clock,
        heap: &'static Heap,
        devices: &'static Devices,
    ) -> Self {
        OwnMeasures {
            sums: OwnSums::new(arena),
            heap: OwnHeapShare::new(heap),
            sent: OwnSent::new(arena),
            device_time: OwnDeviceTime::new(clock, devices),
            log: OwnLog::new(arena),
            scheduling: Scheduling::default(),
        }
    }

    pub fn shared(&'static self) -> Measures {
        Measures {
            sums: self.sums.shared(),
            heap: self.heap.shared(),
            sent: self.sent.shared(),
            device_time: self.device_time.shared(),
            log: self.log.shared(),
            scheduling: &self.scheduling,
        }
    }
}
