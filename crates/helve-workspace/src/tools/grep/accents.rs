//! Makes a regular expression match an accented letter however Unicode spells it.
//!
//! `é` is one character, or `e` and a combining accent. Widening the pattern leaves the files' text
//! as it is stored, and costs an ASCII pattern nothing. An escape such as `\x{e9}` stays exact.

use std::{cmp::Reverse, convert::Infallible, ops::Range};

use regex_syntax::ast::{self, Ast, ClassSetItem, Literal, LiteralKind, Span, Visitor};
use unicode_normalization::{
    UnicodeNormalization,
    char::{canonical_combining_class, compose},
};

/// Unicode's limit on the marks that follow one letter in a stream.
const MAX_MARKS: usize = 30;

/// `pattern` with all spellings of each accented letter. One that does not parse stays as it is.
pub(super) fn widen(pattern: &str) -> String {
    let parsed = (!pattern.is_ascii()).then(|| ast::parse::Parser::new().parse(pattern).ok());
    let Some(ast) = parsed.flatten() else { return pattern.to_owned() };
    let widening =
        Widening { pattern, letters: Vec::new(), in_class: Vec::new(), subtracts: false };
    let Ok(widened) = ast::visit(&ast, widening);
    widened
}

struct Widening<'a> {
    pattern: &'a str,
    /// Where each letter stands with its marks, and each class with the spellings that it lacks.
    letters: Vec<(Range<usize>, Option<Vec<String>>)>,
    /// The letters of the class that is being visited.
    in_class: Vec<Range<usize>>,
    /// Whether that class has come to a negation or a set operation, whose letters it may lack.
    subtracts: bool,
}

impl Visitor for Widening<'_> {
    type Output = String;
    type Err = Infallible;

    fn finish(self) -> Result<String, Infallible> {
        let (mut widened, mut copied) = (String::new(), 0);
        for (place, spellings) in self.letters {
            let text = &self.pattern[place.clone()];
            let others = spellings.unwrap_or_else(|| other_spellings(text));
            if !others.is_empty() {
                widened += &self.pattern[copied..place.start];
                widened += &format!("(?:{}|{text})", others.join("|"));
                copied = place.end;
            }
        }
        Ok(widened + &self.pattern[copied..])
    }

    fn visit_post(&mut self, ast: &Ast) -> Result<(), Infallible> {
        match ast {
            Ast::Literal(literal) if literal.kind == LiteralKind::Verbatim => {
                let last = self.letters.last_mut().filter(|(_, spellings)| spellings.is_none());
                if !last.is_some_and(|(letter, _)| extend(self.pattern, letter, literal)) {
                    self.letters.push((range(&literal.span), None));
                }
            }
            Ast::ClassBracketed(class) => {
                let letters = self.in_class.drain(..).filter(|_| !class.negated);
                let spellings = letters.flat_map(|letter| {
                    let letter = &self.pattern[letter];
                    let whole = (letter.chars().count() > 1).then(|| regex_syntax::escape(letter));
                    other_spellings(letter).into_iter().chain(whole)
                });
                self.letters.push((range(&class.span), Some(spellings.collect())));
                self.subtracts = false;
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_item_pre(&mut self, item: &ClassSetItem) -> Result<(), Infallible> {
        match item {
            ClassSetItem::Bracketed(class) => self.subtracts |= class.negated,
            ClassSetItem::Literal(literal)
                if literal.kind == LiteralKind::Verbatim && !self.subtracts =>
            {
                let last = self.in_class.last_mut();
                if !last.is_some_and(|letter| extend(self.pattern, letter, literal)) {
                    self.in_class.push(range(&literal.span));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn visit_class_set_binary_op_pre(
        &mut self,
        _: &ast::ClassSetBinaryOp,
    ) -> Result<(), Infallible> {
        self.subtracts = true;
        Ok(())
    }
}

/// Extends `letter`, a place in `pattern`, by `next` if that is a mark of it.
fn extend(pattern: &str, letter: &mut Range<usize>, next: &Literal) -> bool {
    let text = &pattern[letter.clone()];
    let composes = || text.nfc().last().and_then(|last| compose(last, next.c)).is_some();
    let joins = letter.end == next.span.start.offset
        && text.chars().count() <= MAX_MARKS
        && (canonical_combining_class(next.c) != 0 || composes());
    if joins {
        letter.end = next.span.end.offset;
    }
    joins
}

fn range(span: &Span) -> Range<usize> {
    span.start.offset..span.end.offset
}

/// The other ways to write a letter with its marks, escaped, the longest first.
fn other_spellings(letter: &str) -> Vec<String> {
    let parts: Vec<_> = letter.nfd().collect();
    // A sign that merely equals another, as the Greek question mark does `;`, is sought as itself.
    let [base, marks @ ..] = &parts[..] else { return Vec::new() };
    if marks.is_empty() {
        return Vec::new();
    }
    // Vietnamese keyboards and Windows-1258 compose one mark and leave the other.
    let partly = marks.iter().enumerate().filter_map(|(index, mark)| {
        let composed = [compose(*base, *mark)?];
        Some([&composed, &marks[..index], &marks[index + 1..]].concat().into_iter().collect())
    });
    let mut all: Vec<String> =
        partly.chain([letter.nfc().collect(), letter.nfd().collect()]).collect();
    all.retain(|other| other != letter && other.nfd().eq(letter.nfd()));
    all.sort_by_key(|other| (Reverse(other.len()), other.clone()));
    all.dedup();
    all.iter().map(|other| regex_syntax::escape(other)).collect()
}
