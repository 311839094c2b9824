/// The messages are the same with `profile` on and off.
#[test]
fn errors_point_at_the_token_and_show_the_valid_form() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
