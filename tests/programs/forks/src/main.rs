//! Programs that fork; the arguments pick one.

#![deny(warnings)]

mod carried;
mod lookalikes;
mod random;
mod timed;

fn main() {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let number = |at: usize| arguments[at].parse().unwrap();
    match arguments[0].as_str() {
        "carried" => carried::all(),
        "lookalikes" => lookalikes::all(),
        "random" => random::run(number(1), number(2)),
        "loop" => timed::with_jobs(number(1)),
        "flat_map" => timed::flattened(),
        "background" => timed::background(),
        "threads" => timed::scoped_threads(),
        "arrays" => timed::arrays(),
        "library" => timed::in_a_librarys_pool(),
        "endless" => timed::endless(),
        other => panic!("no case {other}"),
    }
}
