//! A call's labels as one word, by which its node is found.

use crate::values::Value;
use std::fmt;

/// Odd constants with irregular bits. Multiplying spreads consecutive numbers evenly over the
/// top bits, and the two differ so that site 1 with label 2 is not site 2 with label 1.
pub const SPREAD_SITES: u64 = 0x9e37_79b9_7f4a_7c15;
pub const SPREAD_LABELS: u64 = 0x6a09_e667_f3bc_c909;

#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    hash.wrapping_mul(SPREAD_SITES).rotate_left(26) ^ word
}

#[inline(always)]
pub fn key(labels: &[Value]) -> u64 {
    let mut hash = 0;
    for label in labels {
        let word = match *label {
            Value::Integer(integer) => mix((integer >> 64) as u64, integer as u64),
            Value::Huge(integer) => mix((integer >> 64) as u64, integer as u64),
            Value::Bool(flag) => mix(1, flag.into()),
            Value::Char(letter) => mix(2, letter.into()),
            Value::Text(text) => text_key(text.as_bytes()),
        };
        hash = mix(hash, word);
    }
    hash
}

/// Whether equal keys mean equal labels. The compiler knows the answer at most sites.
#[inline(always)]
pub fn is_exact(labels: &[Value]) -> bool {
    match *labels {
        [] | [Value::Bool(_) | Value::Char(_)] => true,
        [Value::Integer(integer)] => {
            i64::try_from(integer).is_ok() || u64::try_from(integer).is_ok()
        }
        [Value::Text(text)] => text.len() < 8,
        _ => false,
    }
}

/// Up to seven bytes fit in the key whole, beside their length.
#[inline(always)]
fn text_key(text: &[u8]) -> u64 {
    let length = text.len() as u64;
    if let Some(last) = text.last_chunk() {
        let words = text.as_chunks().0.iter().chain([last]);
        words.fold(length, |hash, word| mix(hash, u64::from_le_bytes(*word)))
    } else if let (Some(first), Some(last)) = (text.first_chunk(), text.last_chunk()) {
        let [first, last] = [first, last].map(|half| u64::from(u32::from_le_bytes(*half)));
        length << 56 | last << (8 * (length - 4)) | first
    } else {
        text.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)) | length << 56
    }
}

impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Value::Integer(integer) => integer.fmt(f),
            Value::Huge(integer) => integer.fmt(f),
            Value::Bool(flag) => flag.fmt(f),
            Value::Char(letter) => letter.fmt(f),
            Value::Text(text) => text.fmt(f),
        }
    }
}
