//! Compiles patterns, and searches a text with each.

mod random;

const PATTERNS: [&str; 4] =
    [r"\b(\w+)ing\b", r"(?i)abc|xyz|qrs", r"([a-f]+)\s+([g-m]+),", r"\w{3}\s\w{8}\n"];

fn main() {
    let text = random::text(1_000_000, &["\n", ", "]);
    for _ in 0..25 {
        for pattern in PATTERNS {
            println!("{}", regex::Regex::new(pattern).unwrap().captures_iter(&text).count());
        }
    }
}
