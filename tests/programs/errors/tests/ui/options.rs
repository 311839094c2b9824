use profiled::{profiled, region, work};

#[profiled(itmes = 1)]
fn misspelt() {}

#[profiled(by = 1, by = 2)]
fn repeated() {}

#[profiled(by(level = 1, level = 2))]
fn repeated_label() {}

#[profiled(items)]
fn no_value() {}

#[profiled(name = 3)]
fn not_text() {}

#[profiled(host = true)]
fn flag_with_value() {}

#[profiled(name = "all")]
mod named_block {
    #[profiled(skp)]
    pub fn inner() {}
}

fn main() {
    (misspelt(), repeated(), repeated_label(), no_value(), not_text(), flag_with_value());
    named_block::inner();
    region!(items = 1);
    work!(by = 1);
}
