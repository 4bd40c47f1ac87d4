//! Where generated code appears to come from.

use proc_macro2::Span;
use syn::Ident;
use syn::spanned::Spanned;

/// A variable of the generated code, which the author's expressions can neither see nor shadow.
pub(super) fn local(name: &str) -> Ident {
    Ident::new(&format!("__helve_{name}"), Span::mixed_site())
}

/// Points errors at the author's `code`, while lints still see generated code.
pub(super) fn located_at(code: &impl Spanned) -> Span {
    Span::call_site().located_at(code.span())
}
