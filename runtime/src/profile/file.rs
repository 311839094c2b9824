//! The `.json` file: a header's fields, then a profile's, in one object.

use super::json::{Fields, Object, stored};
use super::text_out::TextOut;
use super::whole::Profile;

pub const FORMAT: &str = "profiled";
pub const VERSION: u64 = 1;

stored! {
    pub struct Header {
        pub format: String,
        pub version: u64,
    }
}

pub fn write(profile: &Profile, out: &mut TextOut) {
    let mut file = Object::new(out);
    Header { format: FORMAT.into(), version: VERSION }.write_fields(&mut file);
    profile.write_fields(&mut file);
    drop(file);
    out.push('\n');
}
