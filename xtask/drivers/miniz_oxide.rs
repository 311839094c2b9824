//! Compresses text at three levels, and expands it again.

mod random;

fn main() {
    let text = random::text(3_000_000, &["\n", ", "]);
    for level in [1, 4, 6] {
        let packed = miniz_oxide::deflate::compress_to_vec(text.as_bytes(), level);
        for _ in 0..3 {
            assert!(miniz_oxide::inflate::decompress_to_vec(&packed).unwrap() == text.as_bytes());
        }
    }
}
