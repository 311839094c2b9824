//! Reduces noisy gradients to 256 colours, with dithering.

mod random;

const SIDE: usize = 1000;

fn main() {
    let mut random = random::numbers();
    for _ in 0..2 {
        let pixel = |at: usize| {
            let mut level = |along: usize| (200 * along / SIDE) as u8 + (40.0 * random()) as u8;
            let (x, y) = (at % SIDE, at / SIDE);
            imagequant::RGBA::new(level(x), level(y), level(x * y / SIDE), 255)
        };
        let pixels: Vec<_> = (0..SIDE * SIDE).map(pixel).collect();
        let settings = imagequant::new();
        let mut image = settings.new_image(pixels, SIDE, SIDE, 0.0).unwrap();
        let mut result = settings.quantize(&mut image).unwrap();
        println!("{}", result.remapped(&mut image).unwrap().0.len());
    }
}
