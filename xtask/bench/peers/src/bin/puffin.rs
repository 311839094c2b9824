macro_rules! region {
    ($name:expr) => {
        puffin::profile_scope!($name);
    };
}
macro_rules! labelled {
    ($index:expr) => {
        puffin::profile_scope!("labelled", ["0", "1", "2", "3"][$index as usize]);
    };
}
scenarios::patterns!(patterns, region, labelled);

fn main() {
    puffin::set_scopes_on(true);
    scenarios::report(patterns(3_000_000, || puffin::GlobalProfiler::lock().new_frame()));
}
