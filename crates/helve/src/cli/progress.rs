//! A running call's progress and logs, on standard error.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use clap::builder::styling::{AnsiColor, Style};
use helve_core::text::sanitize_line;
use helve_core::{Event, Level};
use indicatif::{ProgressBar, ProgressStyle};

use super::output;

/// Progress may be fractional, so the bar counts parts of the whole.
const PARTS: f64 = 10_000.0;

/// Shows a call's events. The bar appears with the first progress, and only on a terminal.
#[derive(Clone, Default)]
pub(super) struct Progress {
    bar: Arc<OnceLock<ProgressBar>>,
}

impl Progress {
    pub(super) fn show(&self, event: Event) {
        match event {
            Event::Progress { done, total, message, .. } => self.advance(done, total, &message),
            Event::Log { level, message, .. } if level >= Level::Info => match self.bar.get() {
                Some(bar) => bar.suspend(|| log(level, &message)),
                None => log(level, &message),
            },
            _ => {}
        }
    }

    /// Takes the bar off the screen for good, even if a stuck handler goes on reporting.
    pub(super) fn clear(&self) {
        self.bar.get_or_init(ProgressBar::hidden).finish_and_clear();
    }

    fn advance(&self, done: f64, total: Option<f64>, message: &str) {
        let total = total.filter(|total| *total > 0.0);
        let bar = self.bar.get_or_init(|| {
            let bar = ProgressBar::no_length().with_style(style(false));
            if !bar.is_hidden() {
                bar.enable_steady_tick(Duration::from_millis(100));
            }
            bar
        });
        if bar.is_hidden() || bar.is_finished() {
            return;
        }
        match total {
            Some(total) => {
                if bar.length().is_none() {
                    bar.set_length(PARTS as u64);
                    bar.set_style(style(true));
                }
                bar.set_position((done / total * PARTS).min(PARTS) as u64);
                bar.set_prefix(format!("{}/{}", rounded(done), rounded(total)));
            }
            None => bar.set_prefix(rounded(done).to_string()),
        }
        bar.set_message(sanitize_line(message));
    }
}

fn style(has_total: bool) -> ProgressStyle {
    let template =
        if has_total { "[{bar:30}] {prefix} {wide_msg}" } else { "{spinner} {prefix} {wide_msg}" };
    ProgressStyle::with_template(template)
        .unwrap_or_else(|_| ProgressStyle::default_bar())
        .progress_chars("=> ")
}

fn rounded(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

fn log(level: Level, message: &str) {
    let style = if level >= Level::Error {
        AnsiColor::Red.on_default()
    } else if level >= Level::Warning {
        AnsiColor::Yellow.on_default()
    } else {
        Style::new()
    };
    output::labelled(&format!("{level:?}").to_lowercase(), style.bold(), message);
}
