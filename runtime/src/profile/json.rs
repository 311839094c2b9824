//! Writes JSON.
//!
//! The running program must not link `serde_json`: it implements `PartialEq<Value>` for numbers,
//! which makes a user's `assert_eq!(total, values.sum())` ambiguous once `profile` is on.

use super::Sum;
use serde::{Serialize, Serializer};
use std::io;

pub fn write(out: &mut Vec<u8>, value: &(impl Serialize + ?Sized)) -> io::Result<()> {
    ser_write_json::to_writer_pass_bytes(out, value)
        .map_err(|error| io::Error::other(error.to_string()))
}

/// For `serialize_with`. The writer has no 128-bit integers, but passes bytes through.
pub fn sum<S: Serializer>(sum: &Sum, serializer: S) -> Result<S::Ok, S::Error> {
    match u64::try_from(*sum) {
        Ok(small) => serializer.serialize_u64(small),
        Err(_) if serializer.is_human_readable() => {
            serializer.serialize_bytes(sum.to_string().as_bytes())
        }
        Err(_) => serializer.serialize_u128(*sum),
    }
}

pub fn measured<S: Serializer>(measured: &Option<Sum>, serializer: S) -> Result<S::Ok, S::Error> {
    match measured {
        Some(value) => sum(value, serializer),
        None => serializer.serialize_none(),
    }
}
