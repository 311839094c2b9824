//! Numbers as people read them: about three digits, and a unit.

use crate::profile::{Measure, Quantity, Work};

fn digits(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}")
}

fn scaled(mut value: f64, step: f64, units: &[&str]) -> String {
    let mut unit = 0;
    while value >= 999.5 && unit + 1 < units.len() {
        (value, unit) = (value / step, unit + 1);
    }
    let is_whole = unit == 0 && value.fract() == 0.0;
    format!("{} {}", if is_whole { format!("{value:.0}") } else { digits(value) }, units[unit])
}

pub fn duration(ns: f64) -> String {
    match ns {
        ..999.5e9 => scaled(ns.round(), 1e3, &["ns", "µs", "ms", "s"]),
        ..6e12 => format!("{} min", digits(ns / 60e9)),
        _ => format!("{} h", digits(ns / 3600e9)),
    }
}

/// Processor time from samples, which know nothing finer than their period.
pub fn cpu(ns: f64) -> String {
    match ns {
        ..0.5e6 => "0 ms".into(),
        ..99.5e6 => format!("{:.0} ms", ns / 1e6),
        _ => duration(ns),
    }
}

/// Exact up to 9,999,999.
pub fn count(count: f64) -> String {
    if count >= 1e7 {
        return scaled(count, 1e3, &["", "k", "M", "G", "T", "P", "E"]);
    }
    if count < 100.0 && count.fract() != 0.0 {
        return format!("{count:.1}");
    }
    let mut text = format!("{count:.0}");
    (1..text.len()).rev().skip(2).step_by(3).for_each(|at| text.insert(at, ','));
    text
}

pub fn amount(measure: Measure, amount: f64) -> String {
    match measure.quantity() {
        Quantity::Count => count(amount),
        Quantity::Nanoseconds => duration(amount),
    }
}

pub fn bytes(bytes: f64) -> String {
    scaled(bytes.round(), 1024.0, &["B", "KiB", "MiB", "GiB", "TiB", "PiB"])
}

pub fn fraction(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { (part / whole).clamp(0.0, 1.0) } else { 0.0 }
}

pub fn percent(fraction: f64) -> String {
    format!("{:.1}%", 100.0 * fraction)
}

/// Up to ten columns wide.
pub fn bar(fraction: f64) -> String {
    let eighths = (fraction * 80.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", self::count(count as f64), if count == 1 { "" } else { "s" })
}

/// `48.0 M cells/s`, `1.20 GB/s` and `3.10 GFLOP/s`, as far as the work is declared.
pub fn rates(work: Work, unit: Option<&str>, ns: f64) -> Vec<String> {
    let per_second =
        |count: Option<u128>| count.filter(|_| ns > 0.0).map(|count| count as f64 * 1e9 / ns);
    let prefixed = |rate: f64, prefixes: &[&str]| match rate {
        ..0.1 if rate > 0.0 => format!("{rate:.1e} "),
        _ => scaled(rate, 1e3, prefixes),
    };
    let items =
        per_second(work.items).map(|rate| prefixed(rate, &["", "k ", "M ", "G ", "T ", "P "]));
    let metric =
        |count| per_second(count).map(|rate| prefixed(rate, &["", "k", "M", "G", "T", "P", "E"]));
    let rates =
        [(items, unit.unwrap_or("items")), (metric(work.bytes), "B"), (metric(work.flops), "FLOP")];
    rates.into_iter().filter_map(|(rate, unit)| Some(format!("{}{unit}/s", rate?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_three_digits_across_unit_boundaries() {
        let durations =
            [0.0, 999.0, 999.6, 12_345.0, 999_999.0, 1.2e9, 1.2e12, 7.2e12].map(duration);
        assert_eq!(
            durations,
            ["0 ns", "999 ns", "1.00 µs", "12.3 µs", "1.00 ms", "1.20 s", "20.0 min", "2.00 h"]
        );
        assert_eq!(
            [0.0, 2.5, 999.0, 51_200.0, 1_234_567.0, 19e6].map(count),
            ["0", "2.5", "999", "51,200", "1,234,567", "19.0 M"]
        );
    }

    #[test]
    fn rates_are_decimal_and_need_time() {
        let work = Work {
            items: Some(96_000_000),
            bytes: Some(3_000_000_000),
            flops: Some(8_000_000_000),
        };
        assert_eq!(
            rates(work, Some("cells"), 2e9),
            ["48.0 M cells/s", "1.50 GB/s", "4.00 GFLOP/s"]
        );
        assert_eq!(rates(work, None, 0.0), [""; 0]);
    }
}
