use helve::prelude::*;

/// Has no effect.
#[tool]
fn no_effect() {}

/// Has an unknown effect.
#[tool(effect = reed)]
fn unknown_effect() {}

/// Misspells keys; the missing effect is not reported as well.
#[tool(efect = read, idempotant, colour = "red")]
fn misspelled() {}

#[tool(effect = read)]
fn undescribed() {}

/// Has a bad name.
#[tool(effect = read, name = "two words")]
fn bad_name() {}

/// Gives values of the wrong form.
#[tool(effect = read, effect = write, title, version = 2, timeout = "soon", keep = middle)]
fn bad_values() {}

/// Gives more of them.
#[tool(effect = read, accepts = "{}", cost(byte = 1), meta, timeout = 30)]
fn more_bad_values() {}

/// Costs in two units.
#[tool(effect = read, cost(bytes = 1, compute_ms = 1))]
fn two_costs() {}

// Both functions exist despite the mistakes, so nothing is reported here.
fn main() {
    no_effect();
    let _ = [no_effect_tool(), unknown_effect_tool(), misspelled_tool(), undescribed_tool()];
}
