//! The options of the attribute and the macros.

use crate::tokens::{Error, Tokens, code, contents, flatten, split_at_commas, stream};
use proc_macro::{Delimiter, Span, TokenStream, TokenTree};

/// What the options are written on, which decides the valid ones.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Function,
    Block,
    Extern,
    Region,
    Work,
}

impl Form {
    fn options(self) -> &'static [&'static str] {
        match self {
            Form::Function => {
                &["name", "by", "items", "bytes", "flops", "unit", "host", "skip", "crate"]
            }
            Form::Block => &["by", "items", "bytes", "flops", "unit", "host", "skip", "crate"],
            Form::Extern => &["interpose", "host", "skip", "crate"],
            Form::Region => &["by", "items", "bytes", "flops", "unit", "host"],
            Form::Work => &["items", "bytes", "flops", "unit"],
        }
    }
}

fn example(option: &str) -> &str {
    match option {
        "name" => "name = \"text\"",
        "by" => "by = level` or `by(level = l, species = s)",
        "items" => "items = cells.len()",
        "bytes" => "bytes = 8 * n",
        "flops" => "flops = 2 * n",
        "unit" => "unit = \"cells\"",
        "interpose" => "interpose = \"P\"",
        "crate" => "crate = path::to::profiled",
        flag => flag,
    }
}

#[derive(Clone)]
pub struct Label {
    pub name: String,
    pub value: TokenStream,
}

#[derive(Clone, Default)]
pub struct Options {
    /// The site's line, if it is not the attribute's.
    pub line: Option<u32>,
    pub name: Option<TokenStream>,
    pub labels: Vec<Label>,
    pub items: Option<TokenStream>,
    pub bytes: Option<TokenStream>,
    pub flops: Option<TokenStream>,
    pub unit: Option<TokenStream>,
    pub interpose: Option<TokenStream>,
    pub runtime: Option<TokenStream>,
    pub host: bool,
    pub skip: bool,
}

impl Options {
    pub fn parse(input: TokenStream, form: Form) -> Result<Self, Error> {
        let tokens: Vec<TokenTree> = input.into_iter().collect();
        Options::default().with(&split_at_commas(&tokens), form)
    }

    /// The input of a function-like macro: `$crate, "name", options…`.
    pub fn of_call(input: TokenStream, form: Form) -> Result<Self, Error> {
        let tokens: Vec<TokenTree> = input.into_iter().collect();
        let mut parts = split_at_commas(&tokens);
        let mut options = Options { runtime: Some(stream(parts.remove(0))), ..Self::default() };
        if form == Form::Region {
            if parts.first().is_none_or(|name| name.is_punct(1, '=') || is_other_literal(name)) {
                let span = parts.first().map_or_else(Span::call_site, |name| name[0].span());
                return Err(Error::new(span, "expected a name first, as in `(\"fluxes\")`"));
            }
            options.name = Some(stream(parts.remove(0)));
        } else if parts.is_empty() {
            return Err(Error::new(Span::call_site(), "expected work, as in `work!(items = n)`"));
        }
        options.with(&parts, form)
    }

    /// The path of the runtime's hidden module.
    pub fn private(&self) -> TokenStream {
        let mut path = self.runtime.clone().unwrap_or_else(|| code("::profiled"));
        path.extend(code("::__private"));
        path
    }

    pub fn work(&self) -> [Option<&TokenStream>; 3] {
        [&self.items, &self.bytes, &self.flops].map(Option::as_ref)
    }

    fn with(mut self, parts: &[&[TokenTree]], form: Form) -> Result<Self, Error> {
        let mut seen = Vec::new();
        for part in parts {
            // A whole option may come as one `$option:meta`.
            let part = if part.len() == 1 { flatten(part.to_vec()) } else { part.to_vec() };
            let Some(span) = part.first().map(TokenTree::span) else { continue };
            let key = part.word(0).unwrap_or_default();
            if !form.options().contains(&key.as_str()) {
                let (found, valid) = (&part[0], form.options().join("`, `"));
                let message = format!("unknown option `{found}`; here the options are `{valid}`");
                return Err(Error::new(span, message));
            }
            if seen.contains(&key) {
                let hint = if key == "by" { "; write `by(a = x, b = y)`" } else { "" };
                return Err(Error::new(span, format!("`{key}` is given twice{hint}")));
            }
            self.set(&key, &part)?;
            seen.push(key);
        }
        Ok(self)
    }

    fn set(&mut self, key: &str, part: &[TokenTree]) -> Result<(), Error> {
        let expected =
            |at: &TokenTree| Error::new(at.span(), format!("expected `{}`", example(key)));
        match (key, part.len(), part.group(1, Delimiter::Parenthesis)) {
            ("host", 1, _) => self.host = true,
            ("skip", 1, _) => self.skip = true,
            ("host" | "skip", ..) => return Err(expected(&part[1])),
            ("by", 2, Some(list)) if !list.stream().is_empty() => {
                for label in split_at_commas(&contents(&list)) {
                    let named = assigned(label).and_then(|value| Some((label.word(0)?, value)));
                    let (name, value) = named.unwrap_or_else(|| (label_name(label), label));
                    self.add_label(&name, value, label[0].span())?;
                }
            }
            _ => {
                let value = assigned(part).ok_or_else(|| expected(&part[0]))?;
                let slot = match key {
                    "by" => return self.add_label(&label_name(value), value, part[0].span()),
                    "name" | "unit" | "interpose" if is_other_literal(value) => None,
                    "crate" if matches!(value, [TokenTree::Literal(_)]) => None,
                    "name" => Some(&mut self.name),
                    "unit" => Some(&mut self.unit),
                    "interpose" => Some(&mut self.interpose),
                    "crate" => Some(&mut self.runtime),
                    "items" => Some(&mut self.items),
                    "bytes" => Some(&mut self.bytes),
                    _ => Some(&mut self.flops),
                };
                *slot.ok_or_else(|| expected(&value[0]))? = Some(stream(value));
            }
        }
        Ok(())
    }

    fn add_label(&mut self, name: &str, value: &[TokenTree], span: Span) -> Result<(), Error> {
        let name = name.trim_start_matches("r#").to_owned();
        if self.labels.iter().any(|label| label.name == name) {
            return Err(Error::new(span, format!("the label `{name}` is given twice")));
        }
        self.labels.push(Label { name, value: stream(value) });
        Ok(())
    }
}

/// The value in `key = value`.
fn assigned(part: &[TokenTree]) -> Option<&[TokenTree]> {
    (part.len() > 2 && part.is_punct(1, '=') && !part.is_punct(2, '=')).then(|| &part[2..])
}

/// Whether the value is a literal, but not a string.
fn is_other_literal(value: &[TokenTree]) -> bool {
    matches!(&flatten(value.to_vec())[..], [TokenTree::Literal(literal)]
        if !literal.to_string().starts_with(['"', 'r']))
}

/// `level` for `level`, `*level`, `self.level`, `p.level()` and `level as u8`; else the text.
fn label_name(value: &[TokenTree]) -> String {
    let tokens = flatten(value.to_vec());
    let start = (0..).find(|&at| !tokens.is_punct(at, '*') && !tokens.is_punct(at, '&'));
    let end = (0..tokens.len()).find(|&at| tokens.is_word(at, "as")).unwrap_or(tokens.len());
    let chain = &tokens[start.unwrap_or(0)..end];
    let is_operator = |token: &TokenTree| matches!(token, TokenTree::Punct(p) if !matches!(p.as_char(), '.' | ':'));
    let last_word = (0..chain.len()).rev().find_map(|at| chain.word(at));
    match last_word {
        Some(word) if !chain.iter().any(is_operator) => word,
        _ => stream(&tokens).to_string(),
    }
}
