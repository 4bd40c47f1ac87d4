use std::time::Duration;

use helve_core::{ToolError, ToolResult, code, text::quote};

/// What one script may use, and how many may run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ScriptLimits {
    /// The processor time of its own code. Waiting for a tool or for the user does not count. 10 s.
    pub compute: Duration,
    /// Its heap. 128 MiB, and at least 1 MiB.
    pub memory_bytes: usize,
    /// Its stack. 2 MiB, and from 256 KiB to 16 MiB.
    pub stack_bytes: usize,
    /// What is kept of its log, and of what it returns. 1,000,000 each.
    pub output_chars: usize,
    /// How many calls it may make. 1,000.
    pub calls: usize,
    /// How many of them run at once. The rest wait. 16.
    pub calls_at_once: usize,
    /// How many scripts run at once. The rest wait. 32.
    pub scripts_at_once: usize,
    /// How many of them are one caller's, or with no caller one session's. 8.
    pub caller_scripts: usize,
}

impl Default for ScriptLimits {
    fn default() -> Self {
        Self {
            compute: Duration::from_secs(10),
            memory_bytes: 128 << 20,
            stack_bytes: 2 << 20,
            output_chars: 1_000_000,
            calls: 1_000,
            calls_at_once: 16,
            scripts_at_once: 32,
            caller_scripts: 8,
        }
    }
}

impl ScriptLimits {
    /// The defaults, with what their environment variables change.
    pub(crate) fn from_env() -> ToolResult<Self> {
        let mut limits = Self::default();
        if let Some(millis) = number("HELVE_CODE_COMPUTE_MS")? {
            limits.compute = Duration::from_millis(millis as u64);
        }
        for (name, limit) in [
            ("HELVE_CODE_MEMORY_BYTES", &mut limits.memory_bytes),
            ("HELVE_CODE_STACK_BYTES", &mut limits.stack_bytes),
            ("HELVE_CODE_OUTPUT_CHARS", &mut limits.output_chars),
            ("HELVE_CODE_CALLS", &mut limits.calls),
            ("HELVE_CODE_CALLS_AT_ONCE", &mut limits.calls_at_once),
            ("HELVE_CODE_SCRIPTS_AT_ONCE", &mut limits.scripts_at_once),
            ("HELVE_CODE_CALLER_SCRIPTS", &mut limits.caller_scripts),
        ] {
            *limit = number(name)?.unwrap_or(*limit);
        }
        Ok(limits)
    }

    /// Within what can work. The engine reads a zero, or a stack over 16 MiB, as no limit at all.
    pub(crate) fn clamped(mut self) -> Self {
        self.memory_bytes = self.memory_bytes.max(1 << 20);
        self.stack_bytes = self.stack_bytes.clamp(256 << 10, 16 << 20);
        self.output_chars = self.output_chars.max(1);
        self.calls_at_once = self.calls_at_once.max(1);
        self.scripts_at_once = self.scripts_at_once.clamp(1, tokio::sync::Semaphore::MAX_PERMITS);
        self.caller_scripts = self.caller_scripts.clamp(1, self.scripts_at_once);
        self
    }
}

fn number(name: &str) -> ToolResult<Option<usize>> {
    let value = std::env::var_os(name).unwrap_or_default();
    let value = value.to_string_lossy();
    match value.trim().parse() {
        Ok(number @ 1..) => Ok(Some(number)),
        _ if value.trim().is_empty() => Ok(None),
        _ => {
            let message = format!("{name} must be a whole number above 0, not {}.", quote(&value));
            Err(ToolError::new(code::INVALID_INPUT, message))
        }
    }
}
