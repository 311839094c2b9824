#[profiled::profiled]
fn advance(cells: &[f64]) -> usize {
    let total = ;
    cells.len()
}

#[profiled::profiled]
async fn later(cells: &[f64]) {
    cells.;
}

fn main() {
    advance(&[]);
    let _ = later(&[]);
}
