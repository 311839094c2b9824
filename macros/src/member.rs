//! What stands in an annotated `impl`, `trait`, `mod` or `extern` block.

use crate::item::Item;
use crate::options::Options;
use proc_macro::{Span, TokenStream};

/// An item with the options that hold for it, or tokens that are no item.
pub enum Member {
    Item { item: Item, options: Box<Options>, place: Span },
    Tokens(TokenStream),
}
