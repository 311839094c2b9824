#[profiled::profiled]
#[inline(never)]
pub fn in_a_library() {
    std::hint::black_box(());
}
