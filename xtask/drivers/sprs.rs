//! Products of a Laplacian with vectors and with itself.

use sprs::{CsMat, TriMat};

const SIDE: usize = 500;

fn laplacian() -> CsMat<f64> {
    let mut entries = TriMat::new((SIDE * SIDE, SIDE * SIDE));
    for row in 0..SIDE * SIDE {
        entries.add_triplet(row, row, 4.0);
        for column in [row + 1, row + SIDE].into_iter().filter(|&column| column < SIDE * SIDE) {
            entries.add_triplet(row, column, -1.0);
            entries.add_triplet(column, row, -1.0);
        }
    }
    entries.to_csr()
}

fn main() {
    let matrix = laplacian();
    let mut vector = vec![1.0; SIDE * SIDE];
    for _ in 0..200 {
        let mut product = vec![0.0; vector.len()];
        sprs::prod::mul_acc_mat_vec_csr(matrix.view(), &vector[..], &mut product[..]);
        vector.iter_mut().zip(product).for_each(|(old, new)| *old += 1e-3 * new);
    }
    for _ in 0..2 {
        let square = &matrix * &matrix;
        let sum = &(&square * &matrix) + &square.to_csc().to_csr();
        println!("{} {}", sum.nnz(), vector[7]);
    }
}
