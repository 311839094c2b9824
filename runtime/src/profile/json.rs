//! Writes JSON, without serde.
//!
//! A profiled program must not link `serde_json`: it implements `PartialEq<Value>` for numbers,
//! which makes a user's `assert_eq!(total, values.sum())` ambiguous. And serde itself would be a
//! fifth of every user's build. Only the command, which reads files, and the MPI merge use it.

/// Makes structs JSON objects. The fields after a `;` are options, which are left out when they
/// are `None`. An index needs `as u64`. A field that is not listed is a compile error.
macro_rules! objects {
    ($($type:ident $(<$lifetime:lifetime>)? {
        $($field:ident $(as $cast:ty)?),* $(; $($optional:ident $(as $optional_cast:ty)?),*)?
    })*) => {$(
        impl json_writer::JSONWriterValue for &$type$(<$lifetime>)? {
            fn write_json<W: json_writer::JSONWriter>(self, writer: &mut W) {
                let $type { $($field,)* $($($optional),*)? } = self;
                let mut object = json_writer::JSONObjectWriter::new(writer);
                $(object.value(stringify!($field), $field $(.to_owned() as $cast)?);)*
                $($(if let Some(value) = $optional {
                    object.value(stringify!($optional), value $(.to_owned() as $optional_cast)?);
                })*)?
            }
        }
    )*};
}

pub(crate) use objects;
