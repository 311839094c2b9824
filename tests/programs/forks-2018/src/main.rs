#![deny(warnings)]

#[rustfmt::skip]
#[path = "../../forks/src/carried.rs"]
mod carried;
#[rustfmt::skip]
#[path = "../../forks/src/lookalikes.rs"]
mod lookalikes;

fn main() {
    match std::env::args().nth(1).as_deref() {
        Some("carried") => carried::all(),
        _ => lookalikes::all(),
    }
}
