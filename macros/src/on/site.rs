//! The `static` of a site, and the call that enters it.

use super::calls::{Calls, Fork, hash};
use crate::item::Item;
use crate::options::Options;
use crate::tokens::contents;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{quote, quote_spanned};

/// What ends a site's regions.
#[derive(Clone, Copy)]
pub enum Scope {
    Block,
    Hand,
    Poll,
}

pub struct Site<'a> {
    options: &'a Options,
    place: Span,
    /// The name by which other bodies refer to this site.
    word: u32,
    /// What the body does, if the site is a function.
    body: Option<Calls>,
}

fn convert(tokens: &proc_macro::TokenStream) -> TokenStream {
    tokens.clone().into()
}

fn optional(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}

/// A local variable that the user's code cannot name.
pub fn local(name: &str) -> Ident {
    Ident::new(&format!("__profiled_{name}"), Span::mixed_site())
}

impl<'a> Site<'a> {
    pub fn of_function(item: &Item, options: &'a Options, place: proc_macro::Span) -> Self {
        let name = item.name().map(|name| name.to_string()).unwrap_or_default();
        let body = Calls::of(&item.body.as_ref().map(contents).unwrap_or_default(), &name);
        Site { options, place: place.into(), word: hash(&name), body: Some(body) }
    }

    pub fn of_macro(options: &'a Options) -> Self {
        let name = options.name.as_ref().map(ToString::to_string).unwrap_or_default();
        Site { options, place: Span::call_site(), word: hash(&name), body: None }
    }

    pub fn private(&self) -> TokenStream {
        self.options.private().into()
    }

    /// A statement that opens a region until the end of the block.
    pub fn guard(&self) -> TokenStream {
        let (guard, enter) = (local("guard"), self.enter(Scope::Block));
        quote!(let #guard = #enter;)
    }

    /// An expression that opens a region and gives its guard. The options are evaluated first,
    /// so that their time is not the region's.
    pub fn enter(&self, scope: Scope) -> TokenStream {
        let (private, site) = (self.private(), self.declare(scope));
        let labels = self.options.labels.iter().map(|label| convert(&label.value));
        let labels = quote!([#(#private::label(&(#labels))),*]);
        if self.options.work().iter().all(Option::is_none) {
            return quote!(#private::enter(#site, #labels));
        }
        let work = self.work();
        quote!(#private::enter_with_work(#site, #labels, #work))
    }

    pub fn work(&self) -> TokenStream {
        let private = self.private();
        let count = |value: TokenStream| quote!(#private::count(&(#value)));
        let counts = self.options.work().map(|value| optional(value.map(convert).map(count)));
        let unit = optional(self.options.unit.as_ref().map(convert).map(|u| quote!(const { &#u })));
        quote!(#private::Work { counts: [#(#counts),*], unit: #unit })
    }

    fn declare(&self, scope: Scope) -> TokenStream {
        let Site { options, word, .. } = self;
        let private = self.private();
        let name = match options.name.as_ref().map(convert) {
            Some(text) => quote!(#private::Name::Text(#text)),
            // The attribute cannot see the `impl` around a method, but a type's name shows it.
            None => quote!({
                enum __Profiled {}
                #private::Name::Marker(::core::any::type_name::<__Profiled>)
            }),
        };
        let scope = match scope {
            Scope::Block => quote!(Block),
            Scope::Hand => quote!(Hand),
            Scope::Poll => quote!(Poll),
        };
        let body = optional(self.body.as_ref().map(|body| {
            let Calls { called, forked, around, handed, fork, recurses, declares_work } = body;
            let fork = match fork {
                Fork::None => quote!(None),
                Fork::One => quote!(One),
                Fork::Many => quote!(Many),
            };
            quote!(#private::Body {
                called: &[#(#called),*],
                forked: &[#(#forked),*],
                around: &[#(#around),*],
                handed: &[#(#handed),*],
                recurses: #recurses,
                fork: #private::Fork::#fork,
                declares_work: #declares_work,
            })
        }));
        let (file, line) = (
            quote_spanned!(self.place=> ::core::file!()),
            quote_spanned!(self.place=> ::core::line!()),
        );
        let labels = options.labels.iter().map(|label| &label.name);
        let (unit, host) = (optional(options.unit.as_ref().map(convert)), options.host);
        quote!({
            static __PROFILED_SITE: #private::Site = #private::Site::new(#private::Source {
                name: #name,
                module: ::core::module_path!(),
                file: #file,
                line: #line,
                labels: &[#(#labels),*],
                unit: #unit,
                host: #host,
                scope: #private::Scope::#scope,
                word: #word,
                body: #body,
            });
            #private::submit!(#private::Listed(&__PROFILED_SITE));
            &__PROFILED_SITE
        })
    }
}
