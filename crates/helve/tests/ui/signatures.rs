use helve::prelude::*;

struct Counter;

impl Counter {
    /// Takes self.
    #[tool(effect = read)]
    fn method(&self) {}
}

/// Is generic.
#[tool(effect = read)]
fn generic<T>(_value: T, _text: impl ToString) {}

/// Has an argument without a name.
#[tool(effect = read)]
fn pattern((_x, _y): (u8, u8)) {}

/// Borrows in ways that a call cannot.
#[tool(effect = read)]
fn borrows(_a: &mut String, _b: Vec<&str>, _c: &'static str) {}

/// Returns a borrow.
#[tool(effect = read)]
fn trim(text: &str) -> &str {
    text.trim()
}

#[tool(effect = read)]
struct NotAFunction;

#[data]
fn not_a_type() {}

fn main() {
    Counter.method();
    generic(NotAFunction, "");
    not_a_type();
    let _ = [generic_tool(), pattern_tool(), borrows_tool(), trim_tool()];
}
