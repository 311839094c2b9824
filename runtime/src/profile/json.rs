//! Writes JSON, without serde.
//!
//! A profiled program must not link `serde_json`: it implements `PartialEq<Value>` for numbers,
//! which makes a user's `assert_eq!(total, values.sum())` ambiguous. And serde itself would be a
//! fifth of every user's build. Only the command, which reads files, and the MPI merge use it.

use super::text_out::TextOut;
use json_writer::{JSONWriter, JSONWriterValue};
use std::collections::BTreeMap;

pub trait ToJson {
    fn write(&self, out: &mut TextOut);

    /// Whether a field with this value is left out of its object.
    fn is_absent(&self) -> bool {
        false
    }
}

/// An object that is being written. It is closed when this is dropped.
pub struct Object<'a, 'file> {
    out: &'a mut TextOut<'file>,
    is_empty: bool,
}

impl<'a, 'file> Object<'a, 'file> {
    pub fn new(out: &'a mut TextOut<'file>) -> Self {
        out.json_begin_object();
        Object { out, is_empty: true }
    }

    pub fn field(&mut self, key: &str, value: &dyn ToJson) {
        if !value.is_absent() {
            self.out.json_object_key(key, std::mem::take(&mut self.is_empty));
            value.write(self.out);
        }
    }
}

impl Drop for Object<'_, '_> {
    fn drop(&mut self) {
        self.out.json_end_object(self.is_empty);
    }
}

/// Structs that are written as a whole object, or as some fields of a larger one.
pub trait Fields {
    fn write_fields(&self, object: &mut Object);
}

impl<T: Fields> ToJson for T {
    fn write(&self, out: &mut TextOut) {
        self.write_fields(&mut Object::new(out));
    }
}

/// Declares structs that are written as JSON objects, with a key for each field.
macro_rules! objects {
    ($($(#[$attribute:meta])* $visibility:vis struct $name:ident {
        $($(#[$doc:meta])* $field_visibility:vis $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$attribute])*
        $visibility struct $name { $($(#[$doc])* $field_visibility $field: $type,)* }

        impl $crate::profile::json::Fields for $name {
            fn write_fields(&self, object: &mut $crate::profile::json::Object) {
                $(object.field(stringify!($field), &self.$field);)*
            }
        }
    )*};
}

/// Declares structs of the file format. The one declaration gives the writer and the readers.
macro_rules! stored {
    ($($(#[$attribute:meta])* pub struct $name:ident $fields:tt)*) => {
        $crate::profile::json::objects! {$(
            $(#[$attribute])*
            #[derive(Clone, Debug, PartialEq)]
            #[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
            pub struct $name $fields
        )*}
    };
}

/// Declares an enum of the file format, with the word that stands for each variant.
macro_rules! stored_words {
    ($(#[$attribute:meta])* pub enum $name:ident {
        $($(#[$doc:meta])* $variant:ident = $word:literal,)*
    }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[cfg_attr(feature = "_serde", derive(serde::Serialize, serde::Deserialize))]
        pub enum $name {
            $($(#[$doc])* #[cfg_attr(feature = "_serde", serde(rename = $word))] $variant,)*
        }

        impl $name {
            pub fn word(self) -> &'static str {
                match self { $(Self::$variant => $word,)* }
            }
        }

        impl $crate::profile::json::ToJson for $name {
            fn write(&self, out: &mut $crate::profile::TextOut) {
                json_writer::JSONWriter::json_string(out, self.word());
            }
        }
    };
}

pub(crate) use {objects, stored, stored_words};

macro_rules! scalars {
    ($($type:ty),*) => {$(
        impl ToJson for $type {
            fn write(&self, out: &mut TextOut) {
                self.write_json(out);
            }
        }
    )*};
}

scalars!(bool, u8, u32, u64, u128, i32, i64, f64, String);

impl ToJson for usize {
    fn write(&self, out: &mut TextOut) {
        (*self as u64).write(out);
    }
}

impl<T: ToJson> ToJson for Option<T> {
    fn write(&self, out: &mut TextOut) {
        match self {
            Some(value) => value.write(out),
            None => out.json_null(),
        }
    }

    fn is_absent(&self) -> bool {
        self.is_none()
    }
}

pub fn write_array<'a>(items: impl IntoIterator<Item = &'a dyn ToJson>, out: &mut TextOut) {
    let mut is_empty = true;
    out.json_begin_array();
    for item in items {
        out.json_begin_array_value(std::mem::take(&mut is_empty));
        item.write(out);
    }
    out.json_end_array(is_empty);
}

impl<T: ToJson> ToJson for Vec<T> {
    fn write(&self, out: &mut TextOut) {
        write_array(self.iter().map(|item| item as _), out);
    }
}

impl Fields for BTreeMap<String, String> {
    fn write_fields(&self, object: &mut Object) {
        self.iter().for_each(|(key, value)| object.field(key, value));
    }
}
