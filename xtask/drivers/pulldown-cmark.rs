//! Turns Markdown into HTML.

mod random;

fn main() {
    let marks = ["\n", "\n\n", " *a* ", " `b` ", "\n\n- ", " [c](d) ", "\n\n# ", "\n> ", " & "];
    let text = random::text(300_000, &marks);
    for _ in 0..60 {
        let mut html = String::new();
        pulldown_cmark::html::push_html(&mut html, pulldown_cmark::Parser::new(&text));
        println!("{}", html.len());
    }
}
