#[path = "../../forms/src/drops.rs"]
mod drops;

fn main() {
    drops::print();
}
