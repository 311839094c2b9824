//! Triangulates random points, all at once and one at a time, and then refines a mesh.

mod random;

use spade::{DelaunayTriangulation, Point2, RefinementParameters, Triangulation};

fn main() {
    let mut random = random::numbers();
    let points: Vec<_> = (0..1_000_000).map(|_| Point2::new(random(), random())).collect();
    let whole = DelaunayTriangulation::<Point2<f64>>::bulk_load(points.clone()).unwrap();
    let mut mesh = spade::ConstrainedDelaunayTriangulation::<Point2<f64>>::new();
    for &point in &points[..50_000] {
        mesh.insert(point).unwrap();
    }
    mesh.refine(RefinementParameters::new().with_max_allowed_area(4e-6));
    println!("{} {}", whole.num_inner_faces(), mesh.num_inner_faces());
}
