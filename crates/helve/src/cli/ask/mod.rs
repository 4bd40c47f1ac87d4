//! Asking a call's questions of the person at the terminal.

mod field;
mod keyboard;

use std::io::{self, IsTerminal};
use std::sync::Arc;

use helve_core::text::sanitize_text;
use helve_core::{Answer, Question, ToolError, ToolResult, code, json};
use tokio::sync::Mutex;

use self::field::Field;
use self::keyboard::{Keyboard, LINE_BYTES};
use super::progress::{Paused, Progress};

/// The terminal, as somewhere to ask.
#[derive(Clone)]
pub(super) struct Terminal {
    keyboard: Arc<Mutex<Keyboard>>,
    progress: Progress,
}

impl Terminal {
    /// `None` if nobody is there. A call then gets no asker, and the pipeline says so.
    pub(super) fn open(progress: &Progress) -> Option<Self> {
        // A question that nobody can see would look like a hang.
        if !io::stderr().is_terminal() {
            return None;
        }
        let keyboard = Keyboard::new(helve_io::terminal::open().ok()?);
        Some(Self { keyboard: Arc::new(Mutex::new(keyboard)), progress: progress.clone() })
    }

    pub(super) async fn ask(self, question: Question) -> ToolResult<Answer> {
        // Nested calls may ask at once; they take turns.
        let mut keyboard = self.keyboard.lock().await;
        keyboard.forget_typed();
        let screen = self.progress.pause();
        Dialogue { keyboard: &mut keyboard, screen }.ask_user(&question).await
    }
}

struct Dialogue<'a> {
    keyboard: &'a mut Keyboard,
    screen: Paused,
}

impl Dialogue<'_> {
    async fn ask_user(&mut self, question: &Question) -> ToolResult<Answer> {
        self.screen.say(sanitize_text(question.message()).trim_end());
        let fields = Field::all(question.schema());
        if fields.is_empty() {
            return self.confirm(if question.is_approval() { "Allow?" } else { "Accept?" }).await;
        }
        self.screen.say("(Ctrl-D dismisses this.)");
        let mut form = json!({});
        for field in fields {
            field.introduction().iter().for_each(|line| self.screen.say(line));
            match self.until_understood(&field.prompt(), |typed| field.read(typed)).await? {
                Some(Some(value)) => form[field.key()] = value,
                Some(None) => {}
                None => return Ok(Answer::Cancel),
            }
        }
        Ok(Answer::Accept(form))
    }

    async fn confirm(&mut self, word: &str) -> ToolResult<Answer> {
        let read = |typed: &str| match typed.trim() {
            "" => Ok(false),
            typed => field::yes_or_no(typed),
        };
        Ok(match self.until_understood(&format!("{word} [y/N] "), read).await? {
            Some(true) => Answer::Accept(json!({})),
            Some(false) => Answer::Decline,
            None => Answer::Cancel,
        })
    }

    /// Asks until `read` takes the line. `None` at the end of input.
    async fn until_understood<T>(
        &mut self,
        prompt: &str,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> ToolResult<Option<T>> {
        loop {
            self.screen.prompt(prompt);
            let line = self.keyboard.line().await.map_err(|error| {
                ToolError::new(code::UNAVAILABLE, format!("could not read the terminal: {error}"))
            })?;
            let Some(line) = line else { return Ok(None) };
            self.screen.answered();
            let understood = match std::str::from_utf8(&line) {
                _ if line.len() >= LINE_BYTES => Err(format!("must be under {LINE_BYTES} bytes.")),
                Ok(typed) => read(typed),
                Err(_) => Err("must be valid UTF-8.".to_owned()),
            };
            match understood {
                Ok(value) => return Ok(Some(value)),
                Err(mistake) => self.screen.say(&format!("Try again: {mistake}")),
            }
        }
    }
}
