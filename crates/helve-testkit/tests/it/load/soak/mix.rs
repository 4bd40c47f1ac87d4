//! Which call is the `n`th, and what its answer must be.

use crate::load::dialect::Dialect;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cancel {
    /// Straight after the request, so that it races with the call's start and end.
    AtOnce,
    /// Once the handler has reported progress.
    Running,
}

#[derive(Debug)]
pub(super) struct Case {
    pub(super) n: u64,
    pub(super) tool: &'static str,
    pub(super) arguments: String,
    pub(super) cancel: Option<Cancel>,
    /// The status on plain HTTP.
    pub(super) status: u16,
    /// A success's text, or the start of a failure's. `None` if the call ends only by cancellation.
    expected: Option<String>,
    /// For the choices that are the transport's.
    pub(super) dice: u64,
}

/// The seed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Mix(pub(super) u64);

impl Mix {
    pub(super) fn case(self, n: u64) -> Case {
        let dice = scramble(scramble(self.0).wrapping_add(n));
        let (percent, is_sync, dice) = (dice % 100, dice / 100 % 2 == 1, dice / 200);
        let either = |tool, sync| if is_sync { sync } else { tool };
        let (echo, crash) = (either("echo", "echo_sync"), either("crash", "crash_sync"));
        let (stall, hold) = (either("stall", "stall_sync"), either("hold", "hold_sync"));
        let (number, none) = (format!(r#"{{"n":{n}}}"#), "{}".to_owned());
        let invalid = |problem: &str| {
            format!("invalid_input: {echo} was not run; its arguments have 1 problem.\n- {problem}")
        };
        let (tool, arguments, status, expected) = match percent {
            0..44 => (echo, number, 200, format!("{} {n}", either("async", "sync"))),
            44..54 => ("tally", number, 200, format!("tallied {n}")),
            54..60 => ("steps", number, 200, format!("stepped {n}")),
            60..65 => ("fail", number, 400, format!("spoiled: number {n}.")),
            65..70 => (echo, format!(r#"{{"n":0,"k{n}":0}}"#), 400, invalid(&format!("k{n}: "))),
            70..75 => (echo, r#"{"n":"many"}"#.to_owned(), 400, invalid("n: must be an integer")),
            75..77 => (echo, format!("[{n}]"), 400, invalid("arguments: must be an object")),
            77..80 => {
                ("ecko", number, 404, r#"unknown_tool: there is no tool named "ecko""#.into())
            }
            80..88 => (crash, none, 500, format!("internal: {crash} stopped on a bug")),
            88..96 => (stall, none, 504, format!("timeout: {stall} did not finish")),
            _ => (hold, none, 0, String::new()),
        };
        let cancel = match percent {
            0..2 | 80 | 88 | 96 => Some(Cancel::AtOnce),
            97.. => Some(Cancel::Running),
            _ => None,
        };
        let expected = Some(expected).filter(|_| tool != hold);
        Case { n, tool, arguments, cancel, status, expected, dice }
    }
}

impl Case {
    pub(super) fn request(&self, dialect: Dialect) -> String {
        dialect.request(self.n, self.tool, &self.arguments)
    }

    pub(super) fn ends_by_itself(&self) -> bool {
        self.expected.is_some()
    }

    /// `is_error` is how the answer was flagged.
    #[track_caller]
    pub(super) fn check(&self, text: &str, is_error: bool) {
        let fits = self.expected.as_ref().is_some_and(|expected| match self.status {
            200 => !is_error && text == expected,
            _ => is_error && text.starts_with(expected),
        });
        assert!(fits, "{self:?} was answered {text:?}");
    }
}

/// Whether a message of MCP or an outcome is flagged as a failure.
pub(super) fn is_error(message: &helve::Value) -> bool {
    message["result"]["isError"] == true || message["error"].is_object()
}

/// SplitMix64's output function.
fn scramble(n: u64) -> u64 {
    let n = n.wrapping_add(0x9E37_79B9_7F4A_7C15);
    let n = (n ^ (n >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    let n = (n ^ (n >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
    n ^ (n >> 31)
}
