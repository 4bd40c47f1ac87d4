//! `#[tool]`: keeps the function, and adds one that builds its `Tool`.

mod definition;
mod parameter;
mod spans;
mod types;

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::{Ident, ItemFn, Path, ReturnType, Safety, Signature};

use self::definition::Definition;
use self::parameter::{Parameter, Source};
use self::spans::{local, located_at};
use crate::mistakes::Mistakes;

pub(crate) fn expand(options: TokenStream, item: TokenStream) -> TokenStream {
    let mut mistakes = Mistakes::default();
    let Ok(mut function) = syn::parse2::<ItemFn>(item.clone()) else {
        mistakes.add(TokenStream::new(), "`#[tool]` goes on a function with a body");
        return quote!(#mistakes #item);
    };
    let definition = Definition::read(options, &function, &mut mistakes);
    let callable = check_signature(&function.sig, &mut mistakes);
    let parameters = parameter::take_all(&mut function.sig, &mut mistakes);

    // Both functions are emitted whatever went wrong, so that their users add no errors. Where the
    // handler can still be written it is, so that wrong types are reported in the same run.
    let body = match parameters {
        Some(parameters) if callable => body(&definition, &function.sig, &parameters),
        _ => quote!(::core::unreachable!()),
    };
    let (helve, visibility) = (&definition.helve, &function.vis);
    let cfgs = function.attrs.iter().filter(|attribute| attribute.path().is_ident("cfg"));
    let name = function.sig.ident.unraw();
    let constructor = format_ident!("{name}_tool", span = name.span());
    let doc = format!("The tool that runs `{name}`.");
    quote! {
        #mistakes
        #function

        #(#cfgs)*
        #[doc = #doc]
        #[must_use]
        #visibility fn #constructor() -> #helve::Tool {
            #body
        }
    }
}

/// Whether a handler could call a function of this signature, its parameters aside.
fn check_signature(signature: &Signature, mistakes: &mut Mistakes) -> bool {
    let mut callable = true;
    if !signature.generics.params.is_empty() {
        let message = "a tool cannot be generic, because its schema comes from its types; \
                       write concrete types and leave lifetimes out";
        mistakes.add(&signature.generics, message);
        callable = false;
    }
    if let Safety::Unsafe(token) = &signature.safety {
        mistakes.add(token, "a tool cannot be `unsafe`, because a model chooses its arguments");
        callable = false;
    }
    if let ReturnType::Type(_, ty) = &signature.output
        && types::borrows(ty)
    {
        let message = "a tool's result outlives its arguments, so it cannot borrow from them; \
                       return an owned type, such as `String`";
        mistakes.add(ty, message);
        callable = false;
    }
    callable
}

/// The body of `NAME_tool`.
fn body(definition: &Definition, signature: &Signature, parameters: &[Parameter]) -> TokenStream {
    let Definition { helve, builder: start } = definition;
    let [builder, params] = ["builder", "params"].map(local);
    let declarations = parameters.iter().map(|parameter| parameter.declare(helve));
    let handler = handler(helve, signature, parameters);
    quote! {
        let #builder = #start;
        let mut #params = #helve::__private::Params::new();
        #(#declarations)*
        #builder.__params(#params) #handler
    }
}

/// The builder's last call. The outer closure decodes the arguments; the inner one runs the tool.
fn handler(helve: &Path, signature: &Signature, parameters: &[Parameter]) -> TokenStream {
    let [args, context] = ["args", "context"].map(local);
    let function = &signature.ident;
    let span = match &signature.output {
        ReturnType::Type(_, ty) => located_at(ty),
        ReturnType::Default => located_at(function),
    };
    let decoded = parameters.iter().map(Parameter::decode);
    let fetched = parameters.iter().map(Parameter::fetch);
    let passed = parameters.iter().map(Parameter::pass);

    let wait = signature.asyncness.map(|_| quote!(.await));
    let mut result = quote_spanned!(span=> #function(#(#passed),*) #wait);
    if parameters.iter().any(|parameter| matches!(parameter.source, Source::State(_))) {
        result = quote_spanned!(span=> #helve::ToolResult::Ok(#result));
    }
    let (method, block) = match signature.asyncness {
        Some(_) => ("__handler", quote_spanned!(span=> async move { #(#fetched)* #result })),
        None => ("__blocking", quote_spanned!(span=> { #(#fetched)* #result })),
    };
    let method = Ident::new(method, span);
    quote_spanned! {span=>
        .#method(move |#args: &#helve::__private::serde_json::Value| {
            #(#decoded)*
            ::core::result::Result::Ok(move |#context: #helve::Context| #block)
        })
    }
}
