//! A call's labels as one word, by which its node is found.

use crate::site::{SPREAD, Site};
use crate::values::Value;

/// Does for labels what `SPREAD` does for sites. The two differ so that site 1 with label 2 is
/// not site 2 with label 1.
const SPREAD_LABELS: u64 = 0x6a09_e667_f3bc_c909;

/// Where a call belongs in its parent's table of children.
#[inline(always)]
pub fn hash(site: &Site, key: u64) -> u64 {
    site.hash().wrapping_add(key.wrapping_mul(SPREAD_LABELS))
}

#[inline(always)]
pub fn mix(hash: u64, word: u64) -> u64 {
    hash.wrapping_mul(SPREAD).rotate_left(26) ^ word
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

/// Unlike `==` on slices, this is inlined, so that the site's own label types are known.
#[inline(always)]
pub fn are_equal(labels: &[Value], kept: &[Value]) -> bool {
    let Some(kept) = kept.get(..labels.len()) else { return false };
    for at in 0..labels.len() {
        let is_same = match (labels[at], &kept[at]) {
            (Value::Integer(a), kept) => matches!(*kept, Value::Integer(b) if a == b),
            (Value::Bool(a), kept) => matches!(*kept, Value::Bool(b) if a == b),
            (Value::Text(a), kept) => matches!(*kept, Value::Text(b) if a == b),
            (other, kept) => other == *kept,
        };
        if !is_same {
            return false;
        }
    }
    true
}
