use end_to_end::{Job, program};

#[test]
fn the_example_gives_the_same_bits_on_and_off_and_splits_by_level() {
    let [off, on] = ["", "profile"].map(|features| {
        Job::new(program("amr", "amr", features)).args("--size 64 --steps 20").run()
    });
    assert_eq!(on.says("checksum").stdout, off.stdout);
    let (rows, mut path) = (on.rows(), "evolve/Mesh::step".to_owned());
    for level in 0..3 {
        path += &format!("/advance[level={level}]");
        assert_eq!(rows[&path].number("calls"), f64::from(20 << level));
        assert_eq!(
            rows[&format!("{path}/Level::update_patches/Patch::update")].number("items"),
            rows[&path].number("items")
        );
    }
}
