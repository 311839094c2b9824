use profiled::region;

macro_rules! labelled {
    ($index:expr) => {
        region!("labelled", by(index = $index));
    };
}
scenarios::patterns!(patterns, region, labelled);

fn main() {
    scenarios::report(patterns(40_000_000, || {}));
    scenarios::print("region, stated", probes::stated_ns(|| _ = patterns(30_000_000, || {})) / 3e7);
}
