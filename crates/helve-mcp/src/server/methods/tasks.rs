//! The tasks extension: a job as a task, and `tasks/get`, `tasks/update` and `tasks/cancel`.

use helve_core::__private::{JobOwner, JobState};
use helve_core::text::quote;
use helve_core::{Answer, Outcome, ToolResult, Toolset};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use crate::protocol::task::{self, Status};
use crate::protocol::{
    ClientCapabilities, Id, Meta, Quirks, Revision, RpcError, ServerInfo, frame, input, meta,
    result,
};
use crate::server::asking::Ask;
use crate::server::request::RequestContext;
use crate::server::session::Pending;

pub(crate) const METHODS: [&str; 3] = ["tasks/get", "tasks/update", "tasks/cancel"];

/// The jobs that one request may reach.
pub(super) struct Jobs {
    toolset: Toolset,
    owner: JobOwner,
}

enum Action {
    Get(Reader),
    Update(Map<String, Value>),
    Cancel,
}

/// What a `tasks/get` says of its client.
struct Reader {
    revision: Revision,
    capabilities: ClientCapabilities,
    kinds: Option<Vec<String>>,
    quirks: Quirks,
}

pub(crate) fn start(context: RequestContext) -> Result<Pending, RpcError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct About<'a> {
        task_id: String,
        #[serde(borrow)]
        input_responses: Option<&'a RawValue>,
    }
    let RequestContext { session, request, .. } = context;
    let meta = Meta::of(request.params)?;
    let revision = context.revision(&meta)?;
    if !revision.is_modern() {
        return Err(RpcError::method_not_found(&request.method));
    }
    if !meta.declares_tasks() {
        return Err(task::undeclared(&request.method));
    }
    let About { task_id, input_responses } = request.params.read("params")?;
    let jobs = Jobs::of(context, &meta, session.server.toolset.current());
    let action = match &*request.method {
        "tasks/get" => Action::Get(Reader {
            revision,
            capabilities: ClientCapabilities::read(meta.capabilities, revision),
            quirks: meta.client.map_or_else(|| session.legacy().quirks, Quirks::read),
            kinds: meta.content_types,
        }),
        "tasks/update" => {
            let missing = || RpcError::invalid_params(r#""inputResponses" is missing"#);
            let responses = input_responses.ok_or_else(missing)?;
            Action::Update(input::responses(responses, jobs.toolset.limits())?)
        }
        _ => Action::Cancel,
    };
    let guard = context.admit()?;
    Ok(Box::pin(async move {
        let answer = match action {
            Action::Get(reader) => jobs.get(&guard.id, &task_id, &reader).await,
            Action::Update(responses) => {
                jobs.update(&task_id, responses).await.map(|()| jobs.acknowledge(&guard.id))
            }
            Action::Cancel => jobs.cancel(&task_id).await.map(|()| jobs.acknowledge(&guard.id)),
        };
        let answer = answer.unwrap_or_else(|error| frame::failure(Some(&guard.id), &error));
        guard.answer(answer);
    }))
}

impl Jobs {
    pub(super) fn of(context: RequestContext, meta: &Meta, toolset: Toolset) -> Self {
        let session = meta.session_id.as_deref().or(context.session.id.as_deref());
        Self { toolset, owner: JobOwner::new(context.caller, session) }
    }

    /// The task that answers `request`, if `outcome` hands over a job that a client should only wait for.
    ///
    /// A job that its caller means to talk to, such as a dev server, has no end to wait for, so its id is the answer.
    /// So it is if the job cannot be read just now: the call has begun, and an error would hide that.
    pub(super) async fn task(&self, request: &Id, outcome: &Outcome) -> Option<Vec<u8>> {
        let id = outcome.job().filter(|_| !outcome.__is_interactive_job())?;
        let job = self.state(id).await.ok()?;
        Some(frame::success(request, &task::created(&job, &self.toolset)))
    }

    pub(super) async fn cancel(&self, id: &str) -> Result<(), RpcError> {
        found(id, self.toolset.cancel_job(&self.owner, id).await).map(drop)
    }

    async fn get(&self, request: &Id, id: &str, reader: &Reader) -> Result<Vec<u8>, RpcError> {
        let (toolset, job) = (&self.toolset, self.state(id).await?);
        let status = match &job.outcome {
            Some(_) if job.cancelled => Status::Cancelled,
            Some(outcome) => {
                let Reader { revision, kinds, quirks, .. } = reader;
                let structured = revision.structures(toolset.get(&job.tool));
                let shape = || {
                    result::shape(
                        outcome,
                        toolset,
                        *revision,
                        structured,
                        kinds.as_deref(),
                        *quirks,
                    )
                };
                match task::failure(outcome).map_or_else(shape, Err) {
                    Ok(result) => Status::Completed { result },
                    Err(error) => Status::Failed { error },
                }
            }
            None => match self.input_requests(&job, reader.capabilities).await? {
                none if none.is_empty() => Status::Working,
                input_requests => Status::InputRequired { input_requests },
            },
        };
        Ok(frame::success(request, &task::detailed(&job, status, toolset)))
    }

    /// The job's open questions. One that the client does not take has nobody to answer it, as in a direct call.
    async fn input_requests(
        &self,
        job: &JobState,
        client: ClientCapabilities,
    ) -> Result<Map<String, Value>, RpcError> {
        let mut requests = Map::new();
        for (question, ask) in asks(job) {
            if ask.lacking(client).next().is_some() {
                self.answer(&job.id, question, Answer::Nobody).await?;
                continue;
            }
            let open = ask.open.iter();
            requests.extend(open.map(|(name, request)| (key(question, name), request.to_json())));
        }
        Ok(requests)
    }

    /// A response under a key that is not open is passed over. If one is refused, none is taken.
    async fn update(&self, id: &str, mut responses: Map<String, Value>) -> Result<(), RpcError> {
        let job = self.state(id).await?;
        let mut answers = Vec::new();
        for (question, mut ask) in asks(&job) {
            let names: Vec<_> = ask.open.keys().cloned().collect();
            for name in &names {
                let key = key(question, name);
                if responses.swap_remove(&key).is_some_and(|response| !ask.fill(name, response)) {
                    let why = format!("the response to {} is not what was asked for", quote(&key));
                    return Err(RpcError::invalid_params(why));
                }
            }
            match ask.open.keys().next() {
                None => answers.push((question, ask.into_answer())),
                Some(name) if ask.open.len() < names.len() => {
                    return Err(RpcError::invalid_params(format_args!(
                        "{} must be answered together with the requests that were made with it",
                        quote(&key(question, name))
                    )));
                }
                Some(_) => {}
            }
        }
        for (question, answer) in answers {
            self.answer(id, question, answer).await?;
        }
        Ok(())
    }

    async fn answer(&self, id: &str, question: &str, answer: Answer) -> Result<(), RpcError> {
        found(id, self.toolset.answer_job(&self.owner, id, question, answer).await).map(drop)
    }

    async fn state(&self, id: &str) -> Result<JobState, RpcError> {
        found(id, self.toolset.job_state(&self.owner, id).await)
    }

    fn acknowledge(&self, request: &Id) -> Vec<u8> {
        let extra = json!({ meta::SERVER_INFO: ServerInfo::of(&self.toolset) });
        frame::success(request, &json!({ "resultType": "complete", "_meta": extra }))
    }
}

fn asks(job: &JobState) -> impl Iterator<Item = (&str, Ask)> {
    job.questions.iter().map(|(key, question)| (key.as_str(), Ask::of(question)))
}

/// Names one request of a question. A job never gives two questions one key.
fn key(question: &str, request: &str) -> String {
    format!("{question}.{request}")
}

/// Another caller's job gets the same answer as one that never was.
fn found(id: &str, job: ToolResult<Option<JobState>>) -> Result<JobState, RpcError> {
    let job = job.map_err(|error| RpcError::internal(error.message()))?;
    job.ok_or_else(|| {
        RpcError::invalid_params(format_args!("the task {} is unknown or has expired", quote(id)))
    })
}
