//! One connection, from its first byte to its close.

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, ready};
use std::time::Duration;

use axum::extract::ConnectInfo;
use axum::http::{HeaderValue, Request, Response, header::CONNECTION};
use axum::response::IntoResponse;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::TokioIo;
use tokio::io::AsyncReadExt;
use tokio::net::TcpStream;
use tokio::time::{Instant, timeout};

use super::activity::Activity;
use super::body::{AnswerBody, Claim, RequestBody};
use super::shared::{IDLE_GRACE, Shared};
use super::socket::Socket;
use crate::hosts::http::plain::answer::RequestError;

/// The most that is buffered in each direction, and so the size of a request's headers.
const BUFFER_BYTES: usize = 64 << 10;
/// How long a client that is still sending is heard out after the last answer, at most.
const LINGER: Duration = Duration::from_secs(10);

/// A connection that is not admitted has its first request refused.
pub(super) async fn serve(
    mut stream: TcpStream,
    peer: SocketAddr,
    shared: Arc<Shared>,
    is_admitted: bool,
) {
    // Without it, each event of a stream waits for the client's delayed acknowledgement.
    let _ = stream.set_nodelay(true);
    let activity = Arc::new(Activity::new());
    let other_user = shared.same_user.as_ref().and_then(|user| user.check(&stream, peer).err());
    let service = service_fn(|mut request: Request<Incoming>| {
        if let Some(other_user) = &other_user {
            request.extensions_mut().insert(other_user.clone());
        }
        activity.request_came();
        answer(request, peer, Arc::clone(&shared), Arc::clone(&activity), is_admitted)
    });
    let connection = http1::Builder::new()
        .header_read_timeout(None)
        .max_buf_size(BUFFER_BYTES)
        .serve_connection(
            TokioIo::new(Socket { stream: &mut stream, activity: &activity }),
            service,
        );
    if in_time(connection, &activity, &shared).await {
        let _ = timeout(LINGER, discard_input(&mut stream)).await;
    }
}

async fn answer(
    mut request: Request<Incoming>,
    peer: SocketAddr,
    shared: Arc<Shared>,
    activity: Arc<Activity>,
    is_admitted: bool,
) -> Result<Response<AnswerBody>, Infallible> {
    let claim = Claim::new(Arc::clone(&shared));
    let mut response = if is_admitted {
        request.extensions_mut().insert(ConnectInfo(peer));
        let request = request.map(|body| RequestBody::new(body, Arc::clone(&claim)));
        shared.router.call(request).await?
    } else {
        let limit = shared.limits.connections;
        RequestError::busy(format!(
            "the server has its limit of {limit} connections (HELVE_HTTP_CONNECTION_LIMIT). \
             Try again shortly."
        ))
        .into_response()
    };
    let mut is_last = !is_admitted || shared.closing.is_cancelled();
    if let Some(refusal) = claim.refusal() {
        (response, is_last) = (refusal.into_response(), true);
    }
    if is_last {
        response.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    Ok(response.map(|body| AnswerBody::new(body, activity, claim)))
}

/// Drives `connection` to its end. False if the client missed a deadline first.
async fn in_time(connection: impl Future, activity: &Activity, shared: &Shared) -> bool {
    let mut connection = pin!(connection);
    // A token of its own, as waiting on the shared one takes a lock at every poll.
    let mut closing = pin!(shared.closing.child_token().cancelled_owned());
    let mut closed = None;
    let mut alarm = pin!(tokio::time::sleep(Duration::ZERO));
    poll_fn(|cx| {
        if connection.as_mut().poll(cx).is_ready() {
            return Poll::Ready(true);
        }
        if closed.is_none() && closing.as_mut().poll(cx).is_ready() {
            closed = Some(Instant::now());
        }
        // The activity changes only while the connection is polled, so this is up to date.
        let Some(deadline) = activity.deadline(&shared.limits, closed) else {
            return Poll::Pending;
        };
        if deadline != alarm.deadline() {
            alarm.as_mut().reset(deadline);
        }
        ready!(alarm.as_mut().poll(cx));
        Poll::Ready(false)
    })
    .await
}

/// Closing with input unread resets the connection, and the client would lose an early answer such
/// as a 413.
async fn discard_input(stream: &mut TcpStream) {
    let mut scrap = vec![0; 16 << 10];
    while let Ok(Ok(1..)) = timeout(IDLE_GRACE, stream.read(&mut scrap)).await {}
}
