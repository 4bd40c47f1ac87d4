//! The grammar that all the attributes share: `flag, key = value, group(..)`.
//!
//! `syn::meta` stops at the first mistake and cannot read JSON, so this reads entries itself.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{Parse, ParseStream, Parser};
use syn::{Error, Expr, ExprLit, Ident, Lit, LitStr, Result, Token};

use crate::mistakes::{Mistakes, advice};

/// One entry of an attribute.
pub(crate) struct Entry {
    /// The key as text.
    pub(crate) key: String,
    /// The key as the author wrote it, to point errors at.
    pub(crate) token: TokenTree,
    value: Value,
}

enum Value {
    Absent,
    Assigned(TokenStream),
    Nested(TokenStream),
}

/// The keys that one attribute or group accepts.
pub(crate) struct Keys {
    /// How errors name the attribute or group.
    pub(crate) owner: &'static str,
    pub(crate) once: &'static [&'static str],
    pub(crate) repeatable: &'static [&'static str],
}

impl Keys {
    /// The entries of `tokens`, less the unknown and the wrongly repeated, which are reported.
    pub(crate) fn read(&self, tokens: TokenStream, mistakes: &mut Mistakes) -> Vec<Entry> {
        let mut accepted: Vec<Entry> = Vec::new();
        for entry in entries(tokens, mistakes) {
            let (key, owner) = (entry.key.as_str(), self.owner);
            if self.once.contains(&key) && accepted.iter().any(|earlier| earlier.key == key) {
                mistakes.add(&entry.token, format!("`{key}` is given twice in {owner}"));
            } else if self.once.contains(&key) || self.repeatable.contains(&key) {
                accepted.push(entry);
            } else {
                let advice = advice(key, &[self.once, self.repeatable].concat());
                mistakes.add(&entry.token, format!("unknown key `{key}` in {owner}; {advice}"));
            }
        }
        accepted
    }
}

/// The entries of `tokens`, whatever their keys.
pub(crate) fn entries(tokens: TokenStream, mistakes: &mut Mistakes) -> Vec<Entry> {
    let mut entries = Vec::new();
    let parser = |input: ParseStream| {
        while !input.is_empty() {
            entries.extend(mistakes.keep(input.parse::<Entry>()));
            until_comma(input)?;
            input.parse::<Option<Token![,]>>()?;
        }
        Ok(())
    };
    let parsed = parser.parse2(tokens);
    mistakes.keep(parsed);
    entries
}

impl Parse for Entry {
    fn parse(input: ParseStream) -> Result<Self> {
        let token: TokenTree = input.fork().parse()?;
        let key = match (&token, syn::parse2::<LitStr>(token.to_token_stream())) {
            (TokenTree::Ident(ident), _) => ident.to_string().trim_start_matches("r#").to_owned(),
            (_, Ok(text)) => text.value(),
            _ => return Err(Error::new_spanned(token, "expected a key, as in `key = value`")),
        };
        input.parse::<TokenTree>()?;
        let value = if input.parse::<Option<Token![=]>>()?.is_some() {
            Value::Assigned(assigned(input)?)
        } else if input.peek(syn::token::Paren) {
            Value::Nested(input.parse::<Group>()?.stream())
        } else {
            Value::Absent
        };
        if !at_comma(input) {
            return Err(input.error(format!("expected a comma after `{key}`")));
        }
        Ok(Self { key, token, value })
    }
}

/// A Rust expression, which may hold commas of its own, or else any tokens up to a comma.
fn assigned(input: ParseStream) -> Result<TokenStream> {
    let ahead = input.fork();
    if ahead.parse::<Expr>().is_ok() && at_comma(&ahead) {
        return Ok(input.parse::<Expr>()?.into_token_stream());
    }
    until_comma(input)
}

fn at_comma(input: ParseStream) -> bool {
    input.is_empty() || input.peek(Token![,])
}

fn until_comma(input: ParseStream) -> Result<TokenStream> {
    let mut tokens = TokenStream::new();
    while !at_comma(input) {
        tokens.extend([input.parse::<TokenTree>()?]);
    }
    Ok(tokens)
}

impl Entry {
    /// The key as an identifier at the author's own span.
    pub(crate) fn ident(&self) -> Ident {
        Ident::new(&self.key, self.token.span())
    }

    /// Whether the key stands alone.
    pub(crate) fn is_bare(&self) -> bool {
        matches!(self.value, Value::Absent)
    }

    /// Insists that the key stands alone.
    pub(crate) fn bare(&self) -> Result<()> {
        if self.is_bare() { Ok(()) } else { Err(self.expected("")) }
    }

    /// A boolean expression; the key alone means `true`.
    pub(crate) fn flag(&self) -> Result<TokenStream> {
        if self.is_bare() { Ok(quote!(true)) } else { self.expression("false") }
    }

    /// The tokens after `=`. Here and below, `example` is the value that an error shows.
    pub(crate) fn tokens(&self, example: &str) -> Result<TokenStream> {
        match &self.value {
            Value::Assigned(tokens) if !tokens.is_empty() => Ok(tokens.clone()),
            _ => Err(self.expected(&format!(" = {example}"))),
        }
    }

    /// The syntax after `=`.
    pub(crate) fn value<T: Parse>(&self, example: &str) -> Result<T> {
        let tokens = self.tokens(example)?;
        syn::parse2(tokens.clone()).map_err(|_| self.expected_at(tokens, example))
    }

    /// The expression after `=`.
    pub(crate) fn expression(&self, example: &str) -> Result<TokenStream> {
        self.value::<Expr>(example).map(ToTokens::into_token_stream)
    }

    /// An expression for text: anything but a literal of another type.
    pub(crate) fn text(&self) -> Result<Expr> {
        let example = "\"..\"";
        let text: Expr = self.value(example)?;
        match literal(&text) {
            None | Some(Lit::Str(_)) => Ok(text),
            Some(_) => Err(self.expected_at(text, example)),
        }
    }

    /// A JSON object, as `json!` takes it.
    pub(crate) fn json_object(&self) -> Result<Group> {
        let example = r#"{"key": "value"}"#;
        match self.value::<Group>(example)? {
            group if group.delimiter() == Delimiter::Brace => Ok(group),
            other => Err(self.expected_at(other, example)),
        }
    }

    /// One of `choices`, as the name of its enum variant.
    pub(crate) fn variant(&self, choices: &[&str]) -> Result<Ident> {
        let tokens = self.tokens(&choices.join(" | "))?;
        let word = tokens.to_string();
        match syn::parse2::<Ident>(tokens.clone()) {
            Ok(ident) if choices.iter().any(|choice| ident == choice) => {
                let name = ident.to_string();
                Ok(Ident::new(&(name[..1].to_uppercase() + &name[1..]), ident.span()))
            }
            _ => {
                let advice = advice(word.trim_matches('"'), choices);
                let message = format!("`{word}` is not a value of `{}`; {advice}", self.key);
                Err(Error::new_spanned(tokens, message))
            }
        }
    }

    /// The tokens in the parentheses after the key.
    pub(crate) fn nested(&self, example: &str) -> Result<TokenStream> {
        match &self.value {
            Value::Nested(tokens) if !tokens.is_empty() => Ok(tokens.clone()),
            _ => Err(self.expected(&format!("({example})"))),
        }
    }

    fn expected(&self, rest: &str) -> Error {
        Error::new_spanned(&self.token, format!("expected `{}{rest}`", self.token))
    }

    /// An error under `at`, showing what the entry should look like.
    pub(crate) fn expected_at(&self, at: impl ToTokens, example: &str) -> Error {
        Error::new_spanned(at, format!("expected `{} = {example}`", self.token))
    }
}

/// The literal that `expression` is, seen through the invisible groups of `macro_rules!`.
pub(crate) fn literal(expression: &Expr) -> Option<&Lit> {
    match expression {
        Expr::Lit(ExprLit { lit, .. }) => Some(lit),
        Expr::Group(group) => literal(&group.expr),
        _ => None,
    }
}

/// The text of `expression`, if it is a string literal.
pub(crate) fn string_literal(expression: &Expr) -> Option<String> {
    match literal(expression)? {
        Lit::Str(text) => Some(text.value()),
        _ => None,
    }
}
