//! The `static` of a site, and the call that enters it.

use crate::item::Item;
use crate::options::Options;
use crate::tokens::{Tokens, contents};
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
    is_extern: bool,
    declares_work: bool,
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

fn calls_work(tokens: &[proc_macro::TokenTree]) -> bool {
    (0..tokens.len()).any(|at| match &tokens[at] {
        proc_macro::TokenTree::Group(group) => calls_work(&contents(group)),
        _ => tokens.macro_call(at, "work").is_some(),
    })
}

/// A local variable that the user's code cannot name.
pub fn local(name: &str) -> Ident {
    Ident::new(&format!("__profiled_{name}"), Span::mixed_site())
}

impl<'a> Site<'a> {
    pub fn of_function(item: &Item, options: &'a Options, place: proc_macro::Span) -> Self {
        let declares_work = item.body.as_ref().is_some_and(|body| calls_work(&contents(body)));
        Site { options, place: place.into(), is_extern: item.body.is_none(), declares_work }
    }

    /// What follows it in its block is out of sight.
    pub fn of_macro(options: &'a Options) -> Self {
        Site { options, place: Span::call_site(), is_extern: false, declares_work: true }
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
        let Site { options, is_extern, declares_work, .. } = self;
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
        let (file, line) = (
            quote_spanned!(self.place=> ::core::file!()),
            options
                .line
                .map_or_else(|| quote_spanned!(self.place=> ::core::line!()), |line| quote!(#line)),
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
                is_extern: #is_extern,
                declares_work: #declares_work,
            });
            #private::submit!(#private::Listed(&__PROFILED_SITE));
            &__PROFILED_SITE
        })
    }
}
