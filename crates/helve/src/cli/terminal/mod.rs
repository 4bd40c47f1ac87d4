//! Colours and the progress bar, and what stands in for them without the feature `terminal`.

#[cfg(feature = "terminal")]
mod bar;
#[cfg(feature = "terminal")]
mod colour;
#[cfg(not(feature = "terminal"))]
mod plain;

#[cfg(not(feature = "terminal"))]
pub(super) use plain::{Bar, escaped, for_stdout, paint, stderr};
#[cfg(feature = "terminal")]
pub(super) use {
    bar::Bar,
    colour::{escaped, for_stdout, paint, stderr},
};

fn rounded(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}
