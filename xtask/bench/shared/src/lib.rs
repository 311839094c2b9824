#[profiled::profiled]
#[unsafe(no_mangle)]
pub extern "C" fn in_a_shared_library() {
    std::hint::black_box(());
}
