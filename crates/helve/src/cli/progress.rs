//! A running call's progress and logs on standard error, and how they make way for a question.

use std::io::{self, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use clap::builder::styling::{AnsiColor, Style};
use helve_core::{Event, Level};

use super::output;
use super::terminal::Bar;

/// How many log lines wait for the end of a question. More than that are printed across it.
const HELD_LOGS: usize = 1000;

/// Shows a call's events. The bar appears with the first progress, and only on a terminal.
#[derive(Clone, Default)]
pub(super) struct Progress(Arc<Mutex<Screen>>);

#[derive(Default)]
struct Screen {
    bar: Option<Bar>,
    last: Option<(f64, Option<f64>, String)>,
    /// The logs that are held back, while a question is on screen.
    held: Option<Vec<(Level, String)>>,
    is_at_prompt: bool,
    is_over: bool,
}

impl Progress {
    pub(super) fn show(&self, event: Event) {
        let mut screen = self.screen();
        match event {
            Event::Progress { done, total, message, .. } => {
                screen.last = Some((done, total, message));
                screen.draw();
            }
            Event::Log { level, message, .. } if level >= Level::Info => screen.log(level, message),
            _ => {}
        }
    }

    /// Takes the bar off the screen, and holds logs back, for as long as the result is kept.
    pub(super) fn pause(&self) -> Paused {
        let mut screen = self.screen();
        screen.bar = None;
        screen.held.get_or_insert_default();
        Paused(self.clone())
    }

    /// Leaves the screen clean for good, even if a stuck handler goes on reporting.
    pub(super) fn clear(&self) {
        let mut screen = self.screen();
        (screen.is_over, screen.bar) = (true, None);
        screen.end_question();
    }

    fn screen(&self) -> MutexGuard<'_, Screen> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Screen {
    fn draw(&mut self) {
        let Some((done, total, message)) = &self.last else { return };
        if self.bar.is_none() && self.held.is_none() && !self.is_over {
            self.bar = Bar::new();
        }
        if let Some(bar) = &self.bar {
            bar.advance(*done, *total, message);
        }
    }

    fn log(&mut self, level: Level, message: String) {
        match (&mut self.held, &self.bar) {
            (Some(held), _) if held.len() < HELD_LOGS => held.push((level, message)),
            (Some(held), _) => {
                let earlier = std::mem::replace(held, vec![(level, message)]);
                earlier.iter().for_each(|(level, message)| log(*level, message));
            }
            (None, Some(bar)) => bar.print_above(|| log(level, &message)),
            (None, None) => log(level, &message),
        }
    }

    fn end_question(&mut self) {
        if std::mem::take(&mut self.is_at_prompt) {
            write("\n");
        }
        self.held.take().iter().flatten().for_each(|(level, message)| log(*level, message));
        self.draw();
    }
}

/// The screen, while a question has it. What is written here must be sanitised already.
pub(super) struct Paused(Progress);

impl Paused {
    pub(super) fn say(&self, line: &str) {
        write(&format!("{line}\n"));
    }

    /// Starts a line for the user to finish. If they never do, it is ended for them.
    pub(super) fn prompt(&self, text: &str) {
        self.0.screen().is_at_prompt = true;
        write(text);
    }

    pub(super) fn answered(&self) {
        self.0.screen().is_at_prompt = false;
    }
}

impl Drop for Paused {
    fn drop(&mut self) {
        self.0.screen().end_question();
    }
}

fn write(text: &str) {
    // There is nowhere left to report a failure to write here.
    let _ = io::stderr().write_all(text.as_bytes());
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
