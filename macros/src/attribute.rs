//! Applies `#[profiled]` to an item, and to the items inside it.

use crate::item::{Item, Kind, inner_attributes};
use crate::member::Member;
use crate::options::{Form, Options};
use crate::tokens::{Error, Tokens, contents, stream};
use crate::{awaits, expand};
use proc_macro::{Span, TokenStream, TokenTree};

/// After an error the item is still returned, so that editors and later code can see it.
pub fn apply(options: TokenStream, item: TokenStream, is_placed: bool) -> TokenStream {
    let tokens: Vec<TokenTree> = item.clone().into_iter().collect();
    let mut walk = Walk::default();
    let mut output = match Item::parse(&tokens) {
        Some((parsed, _)) => {
            let mut options =
                walk.own_options(&parsed, Span::call_site(), options, &Options::default(), false);
            options.line =
                parsed.name().filter(|_| is_placed).map(|name| name.span().line() as u32);
            walk.expand(parsed, &options, Span::call_site())
        }
        None => {
            walk.errors.push(misplaced(Span::call_site()));
            item
        }
    };
    output.extend(walk.errors.into_iter().map(Error::into_tokens));
    output
}

fn misplaced(span: Span) -> Error {
    let message = "`#[profiled]` goes on a function with a body, or on an `impl`, `trait`, \
                   inline `mod` or `extern` block";
    Error::new(span, message)
}

#[derive(Default)]
struct Walk {
    errors: Vec<Error>,
}

impl Walk {
    /// Checks an item's own attribute. An item with a faulty one is skipped.
    fn own_options(
        &mut self,
        item: &Item,
        at: Span,
        own: TokenStream,
        outer: &Options,
        foreign: bool,
    ) -> Options {
        let form = match item.kind {
            Kind::Function | Kind::Other => Form::Function,
            Kind::Block => Form::Block,
            Kind::Extern => Form::Extern,
        };
        let checked = Options::parse(own, form).and_then(|options| match item.qualifier("const") {
            _ if options.skip => Ok(options),
            _ if item.kind == Kind::Other || (item.body.is_none() && !foreign) => {
                Err(misplaced(at))
            }
            Some(span) => Err(Error::new(
                span,
                "a `const fn` cannot be profiled; remove `const`, or annotate its caller",
            )),
            None => Ok(options),
        });
        let own = checked.unwrap_or_else(|error| {
            self.errors.push(error);
            Options { skip: true, ..Options::default() }
        });
        Options {
            runtime: own.runtime.or_else(|| outer.runtime.clone()),
            interpose: own.interpose.or_else(|| outer.interpose.clone()),
            ..own
        }
    }

    fn expand(&mut self, mut item: Item, options: &Options, place: Span) -> TokenStream {
        let Some(body) = item.body.as_ref().map(contents) else { return item.into_tokens() };
        match item.kind {
            Kind::Function if !options.skip => {
                if let Err(error) = awaits::check(&body) {
                    self.errors.push(error);
                }
                expand::function(item, options, place)
            }
            Kind::Block => {
                let members = self.members(&body, options, false);
                let expanded: TokenStream = members
                    .into_iter()
                    .map(|member| match member {
                        Member::Item { item, options, place } => self.expand(item, &options, place),
                        Member::Tokens(tokens) => tokens,
                    })
                    .collect();
                item.replace_body(expanded);
                item.into_tokens()
            }
            Kind::Extern => expand::foreign(item, self.members(&body, options, true)),
            Kind::Function | Kind::Other => item.into_tokens(),
        }
    }

    fn members(&mut self, body: &[TokenTree], outer: &Options, foreign: bool) -> Vec<Member> {
        let mut at = inner_attributes(body);
        let mut members = vec![Member::Tokens(stream(&body[..at]))];
        while at < body.len() {
            let Some((mut item, length)) = Item::parse(&body[at..]) else {
                // Part of a macro call, whose items we cannot see.
                members.push(Member::Tokens(stream(&body[at..=at])));
                at += 1;
                continue;
            };
            at += length;
            let (place, options) = match item.take_own_attribute() {
                Some((place, own)) => (place, self.own_options(&item, place, own, outer, foreign)),
                None => (
                    item.name().map_or_else(Span::call_site, |name| name.span()),
                    Options { skip: outer.skip || is_passed_over(&item), ..outer.clone() },
                ),
            };
            members.push(Member::Item { item, options: Box::new(options), place });
        }
        members
    }
}

/// Whether a block's attribute leaves this item alone.
fn is_passed_over(item: &Item) -> bool {
    let rules_out = |attribute: Vec<TokenTree>| {
        let arguments = stream(attribute.get(1..).unwrap_or_default()).to_string();
        match attribute.word(0).as_deref() {
            Some("inline") => !arguments.contains("never"),
            Some("unsafe") => arguments.contains("naked"),
            // With an attribute of its own, the compiler will get to it.
            Some("cfg_attr") => arguments.contains("profiled") || arguments.contains("naked"),
            _ => false,
        }
    };
    item.qualifier("const").is_some() || item.attributes().any(rules_out)
}
