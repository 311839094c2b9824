//! Compares noisy images.

mod random;

const SIDE: usize = 1200;

fn main() {
    let (mut random, dssim) = (random::numbers(), dssim_core::Dssim::new());
    let mut image = || {
        let pixel = |at: usize| [at as u8, (at / SIDE) as u8, (255.0 * random()) as u8].into();
        let pixels: Vec<_> = (0..SIDE * SIDE).map(pixel).collect();
        dssim.create_image_rgb(&pixels, SIDE, SIDE).unwrap()
    };
    let original = image();
    for _ in 0..5 {
        println!("{}", dssim.compare(&original, image()).0);
    }
}
