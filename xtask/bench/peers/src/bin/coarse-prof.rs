macro_rules! region {
    ($name:expr) => {
        coarse_prof::profile!($name);
    };
}
macro_rules! labelled {
    ($index:expr) => {
        coarse_prof::profile!(["l0", "l1", "l2", "l3"][$index as usize]);
    };
}
scenarios::patterns!(patterns, region, labelled);

fn main() {
    scenarios::report(patterns(3_000_000, || {}));
}
