//! Work that regions declare.

use super::sums::Adder;
use crate::profile::{Measure, Sum};

pub struct DeclaredWork {
    /// Items, bytes and flops.
    pub counts: [Option<Sum>; 3],
    pub unit: Option<&'static &'static str>,
}

impl DeclaredWork {
    #[inline(always)]
    pub(crate) fn add_to(self, sums: Adder) {
        let [items, bytes, flops] = self.counts;
        items.inspect(|&items| sums.add(Measure::Items, items));
        bytes.inspect(|&bytes| sums.add(Measure::Bytes, bytes));
        flops.inspect(|&flops| sums.add(Measure::Flops, flops));
        self.unit.inspect(|unit| sums.set_unit(unit));
    }
}
