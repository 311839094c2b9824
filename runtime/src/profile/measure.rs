//! A measure is a figure that is summed for each path beside its calls and time, such as flops or
//! device time. `stats.rs` lists them; this is the macro that turns the list into code.

/// Nanoseconds or operations summed over a large job do not fit in 64 bits. Sums are integers so
/// that a merge gives the same result in any order.
pub type Sum = u128;

pub fn add(sum: &mut Sum, more: Sum) {
    *sum = sum.saturating_add(more);
}

pub fn add_if_any(sum: &mut Option<u64>, more: Option<u64>) {
    *sum = sum.iter().copied().chain(more).reduce(u64::saturating_add);
}

#[derive(Clone, Copy, PartialEq)]
pub enum Quantity {
    Count,
    Nanoseconds,
}

/// A field that holds a sum. An `Option` can also say "not measured".
pub trait SumField: Copy + Into<Option<Sum>> {
    fn add(&mut self, more: Sum);

    fn add_if_measured(&mut self, more: Option<Sum>) {
        more.inspect(|&more| self.add(more));
    }
}

impl SumField for Sum {
    fn add(&mut self, more: Sum) {
        add(self, more);
    }
}

impl SumField for Option<Sum> {
    fn add(&mut self, more: Sum) {
        add(self.get_or_insert(0), more);
    }
}

/// Declares `Stats` with a field for each measure, and the enum by which other code reaches them.
macro_rules! stats_and_measures {
    (
        $(#[$attribute:meta])* pub struct Stats { $($other_fields:tt)* }
        pub enum Measure {$(
            $(#[$doc:meta])*
            $measure:ident($quantity:ident) {
                field: $field:ident $(. $inner:ident)? $(as $type:ty)?,
                csv: $csv:literal
                $(, heading: $heading:literal)?
            }
        )*}
    ) => {
        $crate::profile::json::stored! {
            $(#[$attribute])*
            pub struct Stats { $($other_fields)* $($(pub $field: $type,)?)* }
        }

        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Measure { $($(#[$doc])* $measure,)* }

        impl Measure {
            pub const COUNT: usize = [$(Measure::$measure),*].len();
            pub const ALL: [Measure; Measure::COUNT] = [$(Measure::$measure),*];

            pub fn quantity(self) -> Quantity {
                [$(Quantity::$quantity),*][self as usize]
            }

            pub fn csv_column(self) -> &'static str {
                [$($csv),*][self as usize]
            }

            /// Its column in the tree, if it has one.
            pub fn heading(self) -> Option<&'static str> {
                [$(None $(.or(Some($heading)))?),*][self as usize]
            }
        }

        impl Stats {
            pub fn get(&self, measure: Measure) -> Option<Sum> {
                match measure { $(Measure::$measure => self.$field $(.$inner)? .into(),)* }
            }

            /// `None` adds nothing, and leaves a figure that is not measured as it is.
            pub fn add(&mut self, measure: Measure, more: Option<Sum>) {
                match measure {
                    $(Measure::$measure => self.$field $(.$inner)? .add_if_measured(more),)*
                }
            }
        }
    };
}

pub(super) use stats_and_measures;
