//! The attribute on every kind of item. With `profile` on or off, this builds with no warning and
//! its assertions hold.

#![deny(warnings)]

mod drops;
mod futures;
mod items;
mod signatures;

fn main() {
    let which = std::env::args().nth(1).expect("which part to run");
    match which.as_str() {
        "drops" => drops::print(),
        "futures" => futures::run(),
        "items" => items::run(),
        _ => signatures::run(),
    }
}
