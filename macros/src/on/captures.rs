//! Tells the runtime of the CUDA graph captures in a body, which a wait for the device would ruin.
//! It passes each such call's last argument through a function that returns it.

use crate::item::Item;
use crate::tokens::{Tokens, contents, refill, split_at_commas, stream};
use proc_macro::{Delimiter, TokenTree};
use proc_macro2::TokenStream;
use quote::quote;

pub fn announce(item: &mut Item, private: &TokenStream) {
    if let Some(body) = item.body.as_ref().and_then(|body| rewrite(&contents(body), private, false))
    {
        item.replace_body(body);
    }
}

struct Call {
    begins: bool,
    /// The driver's or the runtime API's. Only cudarc's names might be the program's own.
    has_a_c_name: bool,
}

impl Call {
    /// `at` is the place of its name. A macro may print its tokens or match them, so only the C
    /// names are taken there, as they usually stand in one that checks the result.
    fn named(tokens: &[TokenTree], at: usize, is_in_a_macro: bool) -> Option<Call> {
        let (name, before) = (tokens.word(at)?, |back: usize| at.wrapping_sub(back));
        let of_c = name.strip_prefix("cuStream").or(name.strip_prefix("cudaStream"));
        let is_as_cudarcs = tokens.is_punct(before(1), '.') || tokens.is_word(before(3), "stream");
        let (start, [begin, end]) = match of_c {
            Some(rest) if !tokens.is_word(before(1), "fn") => (rest.get(..3)?, ["Beg", "End"]),
            None if is_as_cudarcs && !is_in_a_macro => (&*name, ["begin_capture", "end_capture"]),
            _ => return None,
        };
        let is_of_captures =
            name.to_lowercase().contains("capture") && [begin, end].contains(&start);
        is_of_captures.then_some(Call { begins: start == begin, has_a_c_name: of_c.is_some() })
    }

    fn announced(&self, arguments: &[TokenTree], private: &TokenStream) -> Option<Vec<TokenTree>> {
        // Closures and attributes would need parsing, and CUDA's calls have neither.
        let is_plain = |at| !arguments.is_punct(at, '|') && !arguments.is_punct(at, '#');
        let last =
            split_at_commas(arguments).pop().filter(|_| (0..arguments.len()).all(is_plain))?;
        let comma = usize::from(arguments.is_punct(arguments.len() - 1, ','));
        let before = &arguments[..arguments.len() - last.len() - comma];
        let herald = if self.begins { quote!(capture_begins) } else { quote!(capture_ends) };
        let (has_a_c_name, last) = (self.has_a_c_name, TokenStream::from(stream(last)));
        let last = proc_macro::TokenStream::from(quote!(#private::#herald(#has_a_c_name, #last)));
        Some(before.iter().cloned().chain(last).collect())
    }
}

/// `None` if nothing has changed.
fn rewrite(
    tokens: &[TokenTree],
    private: &TokenStream,
    is_in_a_macro: bool,
) -> Option<Vec<TokenTree>> {
    let mut out: Option<Vec<TokenTree>> = None;
    for (at, token) in tokens.iter().enumerate() {
        let TokenTree::Group(old) = token else { continue };
        let (inside, before) = (contents(old), at.wrapping_sub(1));
        let is_keyword = |word: String| ["if", "while", "return", "match"].contains(&&*word);
        let is_a_macros = tokens.is_punct(before, '!')
            && tokens.word(before.wrapping_sub(1)).is_some_and(|word| !is_keyword(word));
        let call = Call::named(tokens, before, is_in_a_macro);
        let new = match call.filter(|_| old.delimiter() == Delimiter::Parenthesis) {
            Some(call) => call.announced(&inside, private),
            None => rewrite(&inside, private, is_in_a_macro || is_a_macros),
        };
        if let Some(new) = new {
            out.get_or_insert_with(|| tokens.to_vec())[at] = refill(old, new).into();
        }
    }
    out
}
