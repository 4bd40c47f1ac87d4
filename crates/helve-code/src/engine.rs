//! One script in a QuickJS runtime of its own, on a thread of its own.
//!
//! The two sides take turns. The engine runs until the script can only wait, and reports a [`Step`].
//! It then sleeps until it is given a reply. So the other side can time it, and can answer the
//! caller whatever the engine is doing.

use std::{
    cell::Cell,
    rc::Rc,
    sync::{Arc, mpsc},
    time::Duration,
};

use helve_core::{CancellationToken, Context};
use rquickjs::{
    Ctx, Function, Object, Promise, Runtime, Value, context::EvalOptions, convert::List,
    promise::PromiseState,
};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::{limits::ScriptLimits, output::Log, places::Place, platform, source};

const PRELUDE: &str = include_str!("prelude.js");
/// The thread's stack beyond the script's: for what the engine does between two checks, and for Rust.
const SPARE_STACK: usize = 4 << 20;

/// A heap with less room than this is full.
const LAST_BYTES: usize = 64 << 10;

/// A call that a script makes. They are numbered from 0, in the order of their making.
pub(crate) struct Request {
    pub(crate) name: String,
    pub(crate) arguments: String,
}

/// A call's number, and the JSON that settles it.
pub(crate) type Reply = (usize, String);

pub(crate) enum Step {
    /// It waits for a reply, to one of these new calls or to an earlier one.
    Waiting(Vec<Request>),
    /// With the names of the calls that it made and that never started.
    Ended(Ending, Vec<String>),
}

pub(crate) enum Ending {
    Returned {
        value: Option<String>,
        /// A promise was rejected, and nothing heard of it.
        has_unhandled: bool,
    },
    Unparsed(Thrown),
    Threw(Thrown),
    /// It waits, and nothing is under way.
    Stalled,
    OutOfMemory,
    OutOfTime,
    TooManyCalls,
    Cancelled,
    Crashed,
}

pub(crate) struct Thrown {
    pub(crate) text: String,
    pub(crate) stack: String,
}

/// The way to a running script. Dropping it stops the script.
pub(crate) struct Engine {
    steps: UnboundedReceiver<Step>,
    replies: mpsc::Sender<Reply>,
    stop: CancellationToken,
}

impl Engine {
    /// The thread holds `place` until it has really ended.
    pub(crate) fn start(
        code: String,
        limits: &ScriptLimits,
        context: &Context,
        log: &Arc<Log>,
        place: Place,
    ) -> std::io::Result<Self> {
        let ((to_caller, steps), (replies, from_caller)) = (unbounded_channel(), mpsc::channel());
        let stop = CancellationToken::new();
        let script = Script {
            code,
            limits: limits.clone(),
            context: context.clone(),
            log: log.clone(),
            steps: to_caller,
            replies: from_caller,
            stop: stop.clone(),
        };
        let thread = std::thread::Builder::new().name("helve-script".to_owned());
        thread.stack_size(limits.stack_bytes + SPARE_STACK).spawn(move || {
            if script.run().is_err() {
                script.report(Step::Ended(Ending::OutOfMemory, Vec::new()));
            }
            drop(place);
        })?;
        Ok(Self { steps, replies, stop })
    }

    pub(crate) async fn step(&mut self) -> Step {
        let step = self.stop.run_until_cancelled(self.steps.recv()).await;
        // While this is alive, only the script's thread can have stopped it.
        match step.filter(|_| !self.stop.is_cancelled()) {
            Some(step) => step.unwrap_or(Step::Ended(Ending::Crashed, Vec::new())),
            None => Step::Ended(Ending::OutOfTime, Vec::new()),
        }
    }

    pub(crate) fn resume(&self, reply: Reply) {
        // If the thread is gone, the next step says so.
        let _ = self.replies.send(reply);
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.stop.cancel();
    }
}

struct Script {
    code: String,
    limits: ScriptLimits,
    context: Context,
    log: Arc<Log>,
    steps: UnboundedSender<Step>,
    replies: mpsc::Receiver<Reply>,
    stop: CancellationToken,
}

impl Script {
    fn report(&self, step: Step) {
        // Nobody listens to a script that was stopped.
        let _ = self.steps.send(step);
    }

    /// Reports the end before the runtime is freed, which the caller need not wait for.
    fn run(&self) -> rquickjs::Result<()> {
        let runtime = Runtime::new()?;
        runtime.set_memory_limit(self.limits.memory_bytes);
        runtime.set_max_stack_size(self.limits.stack_bytes);
        let realm = rquickjs::Context::full(&runtime)?;
        let (stop, compute) = (self.stop.clone(), self.limits.compute);
        platform::interrupt_when(&runtime, &realm, move || must_stop(&stop, compute));
        let unhandled = Rc::new(Cell::new(0_isize));
        let count = unhandled.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |js, promise, reason, is_handled| {
                count.set(count.get() + if is_handled { -1 } else { 1 });
                let track = js.userdata::<Function>().map(|track| track.clone());
                if track.is_some_and(|track| {
                    track.call::<_, ()>((promise, reason, is_handled)).is_err()
                }) {
                    // With no memory or stack left for the reason, the count still tells of it.
                    js.catch();
                }
            },
        )));
        let step = realm.with(|js| -> rquickjs::Result<Step> {
            let driver = self.prelude(&js)?;
            // This fails only while the data is borrowed, and nothing has borrowed it yet.
            let _ = js.store_userdata(driver.get::<_, Function>("track")?);
            let step = match self.compile(&js, &driver) {
                Err(ending) => Step::Ended(ending, Vec::new()),
                Ok(script) => {
                    let ending = self.drive(&js, &driver, script, &unhandled);
                    let ending = ending.unwrap_or_else(|_| caught(&js, &driver, Ending::Threw));
                    let left = std::iter::from_fn(|| next(&driver).ok()?).take(self.limits.calls);
                    Step::Ended(ending, left.map(|request| request.name).collect())
                }
            };
            Ok(step)
        })?;
        let is_full = || {
            let used = usize::try_from(runtime.memory_usage().malloc_size).unwrap_or_default();
            used + LAST_BYTES > self.limits.memory_bytes
        };
        self.report(match step {
            // With no memory left, the engine cannot even reject a promise.
            Step::Ended(Ending::Stalled, left) if is_full() => {
                Step::Ended(Ending::OutOfMemory, left)
            }
            step => step,
        });
        Ok(())
    }

    fn prelude<'js>(&self, js: &Ctx<'js>) -> rquickjs::Result<Object<'js>> {
        let (log, context) = (self.log.clone(), self.context.clone());
        let log = Function::new(js.clone(), move |line: rquickjs::String<'js>| {
            line.to_string_lossy().map(|line| log.add(&line, &context))
        })?;
        let context = self.context.clone();
        let names = Function::new(js.clone(), move || -> Vec<String> {
            let names = context.toolset().allowed(context.caller()).map(|tool| tool.name());
            names.filter(|name| *name != context.tool().name()).map(str::to_owned).collect()
        })?;
        let prelude: Function = js.eval_with_options(PRELUDE, options("helve"))?;
        prelude.call((log, names, self.limits.calls as f64))
    }

    fn compile<'js>(&self, js: &Ctx<'js>, driver: &Object<'js>) -> Result<Value<'js>, Ending> {
        let refuse = |text: &str| {
            Ending::Unparsed(Thrown { text: format!("SyntaxError: {text}"), stack: String::new() })
        };
        if self.code.contains('\0') {
            return Err(refuse("the code holds a NUL character; write it as \\0"));
        }
        let compile = |function: String| {
            let compiled = js.eval_with_options(format!("({function})"), options(source::FILE));
            let checked = compiled.and_then(|script: Value| {
                let is_whole: Function = driver.get("isWhole")?;
                Ok(is_whole.call::<_, bool>((script.clone(), function))?.then_some(script))
            });
            let script = checked.map_err(|_| caught(js, driver, Ending::Unparsed))?;
            script.ok_or_else(|| refuse("a } closes more than the code has opened"))
        };
        let whole = source::as_functions(&self.code).find_map(|function| compile(function).ok());
        whole.map_or_else(|| compile(source::as_body(&self.code)), Ok)
    }

    fn drive<'js>(
        &self,
        js: &Ctx<'js>,
        driver: &Object<'js>,
        script: Value<'js>,
        unhandled: &Cell<isize>,
    ) -> rquickjs::Result<Ending> {
        let settle: Function = driver.get("settle")?;
        let result: Promise = driver.get::<_, Function>("run")?.call((script,))?;
        let mut running = 0;
        loop {
            if let Err(error) = js.drain_jobs() {
                return Err(js.throw(error.into_value(js)?));
            }
            let has_returned = result.state() != PromiseState::Pending;
            let returned = |value| Ending::Returned { value, has_unhandled: unhandled.get() > 0 };
            if has_returned && let Some(text) = result.finish::<Option<rquickjs::String>>()? {
                return Ok(returned(Some(text.to_string_lossy()?)));
            }
            let mut requests = Vec::new();
            while running < self.limits.calls_at_once
                && let Some(request) = next(driver)?
            {
                requests.push(request);
                running += 1;
            }
            // A body that returns nothing, such as `main();`, ends with the work that it began.
            if running == 0 && has_returned {
                driver.get::<_, Function>("throwUnheard")?.call::<_, ()>(())?;
                return Ok(returned(None));
            }
            if running == 0 {
                return Ok(Ending::Stalled);
            }
            if must_stop(&self.stop, self.limits.compute) {
                return Ok(Ending::OutOfTime);
            }
            self.report(Step::Waiting(requests));
            let Ok((id, json)) = self.replies.recv() else { return Ok(Ending::Cancelled) };
            running -= 1;
            settle.call::<_, ()>((id as f64, json))?;
        }
    }
}

/// Whether the script on this thread is over, as it is once it has used up `compute`.
fn must_stop(stop: &CancellationToken, compute: Duration) -> bool {
    if platform::thread_time().is_some_and(|used| used > compute) {
        stop.cancel();
    }
    stop.is_cancelled()
}

fn options(file: &str) -> EvalOptions {
    let mut options = EvalOptions::default();
    options.strict = false;
    options.filename = Some(file.to_owned());
    options
}

/// The two strings that a function of the prelude gives.
type Pair<'js> = List<(rquickjs::String<'js>, rquickjs::String<'js>)>;

fn next(driver: &Object<'_>) -> rquickjs::Result<Option<Request>> {
    let call: Option<Pair> = driver.get::<_, Function>("next")?.call(())?;
    let Some(List((name, json))) = call else { return Ok(None) };
    let name = helve_core::text::shorten(&name.to_string_lossy()?, 256);
    Ok(Some(Request { name, arguments: json.to_string_lossy()? }))
}

/// The ending for the exception that is pending.
fn caught<'js>(js: &Ctx<'js>, driver: &Object<'js>, ending: fn(Thrown) -> Ending) -> Ending {
    let thrown = js.catch();
    // The engine throws `null` when it has no memory left for an error.
    if thrown.is_null() {
        return Ending::OutOfMemory;
    }
    let describe = || -> rquickjs::Result<Thrown> {
        let List((text, stack)): Pair = driver.get::<_, Function>("describe")?.call((thrown,))?;
        Ok(Thrown { text: text.to_string_lossy()?, stack: stack.to_string_lossy()? })
    };
    match describe() {
        // It had memory for an error, and none for its message.
        Ok(thrown) if thrown.text == "InternalError" => Ending::OutOfMemory,
        Ok(thrown) => ending(thrown),
        Err(_) if js.catch().is_null() => Ending::OutOfMemory,
        Err(_) => {
            ending(Thrown { text: "a value that cannot be shown".to_owned(), stack: String::new() })
        }
    }
}
