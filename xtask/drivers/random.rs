/// Numbers from 0 to 1, the same in each run.
pub fn numbers() -> impl FnMut() -> f64 {
    let mut state = 1_u64;
    move || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 11) as f64 / (1_u64 << 53) as f64
    }
}

/// Words with the uneven frequencies of a language.
#[allow(dead_code)]
pub fn text(words: usize, between: &[&str]) -> String {
    let mut random = numbers();
    let mut word = |_| -> String {
        (0..2 + (7.0 * random()) as u8)
            .map(|_| char::from(b'a' + (26.0 * random()) as u8))
            .collect()
    };
    let known: Vec<String> = (0..5_000).map(&mut word).collect();
    let mut text = String::new();
    for _ in 0..words {
        text += &known[(random().powi(3) * known.len() as f64) as usize];
        text += between.get((random() * 40.0) as usize).unwrap_or(&" ");
    }
    text
}
