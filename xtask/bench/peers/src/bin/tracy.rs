macro_rules! region {
    ($name:expr) => {
        let _span = tracy_client::span!($name);
    };
}
macro_rules! labelled {
    ($index:expr) => {
        let span = tracy_client::span!("labelled");
        span.emit_value($index);
    };
}
scenarios::patterns!(patterns, region, labelled);

fn main() {
    let _client = tracy_client::Client::start();
    scenarios::report(patterns(3_000_000, || {}));
    // Its threads would wait for a viewer.
    std::process::exit(0);
}
