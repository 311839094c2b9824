// This is the guard that its attribute opens.
macro_rules! region {
    ($name:expr) => {
        let _guard = hotpath::functions::build_measurement_guard_sync($name, false);
    };
}
macro_rules! labelled {
    ($index:expr) => {
        region!(["l0", "l1", "l2", "l3"][$index as usize]);
    };
}
scenarios::patterns!(patterns, region, labelled);

fn main() {
    let _profiler = hotpath::HotpathGuardBuilder::new("main").build();
    scenarios::report(patterns(3_000_000, || {}));
    // Its report is of no interest here.
    std::process::exit(0);
}
