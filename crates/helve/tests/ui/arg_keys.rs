use helve::prelude::*;

/// Makes a mistake in each argument.
#[tool(effect = read)]
fn mistakes(
    #[arg(postional)] _a: String,
    #[arg(length(min = 9, max = 1))] _b: String,
    #[arg(range(min = 0.5, max = -1))] _c: f64,
    #[arg(length(min = -1), range(mni = 1))] _d: String,
    #[arg(length = 5, default, default)] _e: String,
    #[arg(rename = "_a")] _f: String,
    #[arg(flatten, positional)] _g: Options,
) {
}

#[data]
struct Options {
    #[arg(positional, range(max = "9"))]
    limit: u8,
}

fn main() {
    let _ = mistakes_tool();
}
