use profiled::profiled;

#[profiled]
const fn constant() {}

#[profiled]
struct Grid;

trait Solver {
    #[profiled]
    fn required();
}

fn main() {
    let _ = (constant(), Grid);
}
