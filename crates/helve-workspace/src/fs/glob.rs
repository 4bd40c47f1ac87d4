//! The syntax of a glob.
//!
//! Web frameworks and project templates put `[` and `{` in file names, so a class or a group of
//! braces also matches its own text. Wildcards stand for characters, not for bytes.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Dot, Hir, Repetition};

/// Keeps the recursion over nested braces far from the end of the stack.
const MAX_DEPTH: usize = 32;

/// The expression for the paths that `glob` matches, or why it is no glob.
pub(super) fn parse(glob: &str) -> Result<Hir, &'static str> {
    Parser { rest: glob }.sequence(0, true)
}

struct Parser<'a> {
    rest: &'a str,
}

impl Parser<'_> {
    /// Reads to the end of the glob or, within `depth` braces, to the end of one alternative.
    fn sequence(&mut self, depth: usize, mut starts_name: bool) -> Result<Hir, &'static str> {
        let ends = |rest: &str| rest.is_empty() || depth > 0 && rest.starts_with([',', '}']);
        let anything = || any_number(Hir::dot(Dot::AnyChar));
        let mut parts = Vec::new();
        while !ends(self.rest) {
            let from = self.rest;
            let part = match self.next() {
                Some('*') => {
                    let any_depth = self.take('*') && starts_name;
                    if any_depth && self.take('/') {
                        let dirs = Hir::concat(vec![anything(), literal("/")]);
                        Hir::alternation(vec![Hir::empty(), dirs])
                    } else if any_depth && ends(self.rest) {
                        anything()
                    } else {
                        any_number(Hir::dot(Dot::AnyCharExcept('/')))
                    }
                }
                Some('?') => Hir::dot(Dot::AnyCharExcept('/')),
                Some('[') => Hir::alternation(vec![self.class()?, literal(self.since(from))]),
                Some('{') => {
                    let choices = self.choices(depth + 1, starts_name)?;
                    Hir::alternation(vec![choices, literal(self.since(from))])
                }
                Some('\\') => literal(&self.next().ok_or("it ends in a backslash")?.to_string()),
                // The no-break spaces look the same, and macOS puts one in screenshots' names.
                Some(' ') => Hir::alternation([" ", "\u{a0}", "\u{202f}"].map(literal).into()),
                _ => literal(self.since(from)),
            };
            starts_name = self.since(from).ends_with('/');
            parts.push(part);
        }
        Ok(Hir::concat(parts))
    }

    /// Reads from after a `{` to after its `}`.
    fn choices(&mut self, depth: usize, starts_name: bool) -> Result<Hir, &'static str> {
        if depth > MAX_DEPTH {
            return Err("its braces are nested too deeply");
        }
        let mut choices = Vec::new();
        loop {
            choices.push(self.sequence(depth, starts_name)?);
            if self.next().ok_or("a { has no }")? == '}' {
                return Ok(Hir::alternation(choices));
            }
        }
    }

    /// Reads from after a `[` to after its `]`.
    fn class(&mut self) -> Result<Hir, &'static str> {
        let unclosed = "a [ has no ]";
        let negated = self.take('!') || self.take('^');
        let mut ranges = Vec::new();
        loop {
            let first = self.next().ok_or(unclosed)?;
            let is_range = !self.rest.starts_with("-]") && self.take('-');
            let last = if is_range { self.next().ok_or(unclosed)? } else { first };
            // A range that runs backwards, as in `[post-id]`, holds nothing.
            ranges.extend((first <= last).then(|| ClassUnicodeRange::new(first, last)));
            if self.take(']') {
                break;
            }
        }
        let mut class = ClassUnicode::new(ranges);
        if negated {
            class.negate();
        }
        class.difference(&ClassUnicode::new([ClassUnicodeRange::new('/', '/')]));
        Ok(Hir::class(Class::Unicode(class)))
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn take(&mut self, wanted: char) -> bool {
        self.rest.starts_with(wanted) && self.next().is_some()
    }

    /// What was read since the rest was `from`.
    fn since<'a>(&self, from: &'a str) -> &'a str {
        &from[..from.len() - self.rest.len()]
    }
}

fn literal(text: &str) -> Hir {
    Hir::literal(text.as_bytes())
}

fn any_number(of: Hir) -> Hir {
    Hir::repetition(Repetition { min: 0, max: None, greedy: true, sub: Box::new(of) })
}
