//! Accepts connections, and ends those whose client has stalled.
//!
//! axum's own loop has no timer and no bound, so a client that sends half a request, or reads
//! nothing of a reply, would keep its connection for ever.

use std::convert::Infallible;
use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::Response;
use axum::serve::Listener;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::Sleep;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::{App, Site};

/// Past the limit on connections, this many at a time get a 503. Any more are closed.
const MOST_REFUSALS: usize = 64;
const REFUSAL_TIME: Duration = Duration::from_secs(1);

/// Serves until `app.stopping` is cancelled, then gives the requests in progress `server.drain` to finish.
pub(crate) async fn serve_until_stopped(app: &App, listener: TcpListener, site: Arc<dyn Site>) {
    let drain_timeout = async {
        app.stopping.cancelled().await;
        tokio::time::sleep(app.settings().drain.0).await;
        tracing::warn!("stopping with requests in progress; `server.drain` has passed");
    };
    tokio::select! {
        () = serve(app, listener, site, app.stopping.clone()) => {}
        () = drain_timeout => {}
    }
}

pub(crate) async fn serve(
    app: &App,
    mut listener: TcpListener,
    site: Arc<dyn Site>,
    stop: CancellationToken,
) {
    let (open, refusals) = (TaskTracker::new(), Arc::new(Semaphore::new(MOST_REFUSALS)));
    let most = most_connections();
    // axum's `accept` waits out a shortage of descriptors.
    while let Some((stream, _)) = stop
        .run_until_cancelled(Listener::accept(&mut listener))
        .await
    {
        let settings = app.engine.settings();
        if open.len() < settings.limits.connections.min(most) {
            open.spawn(serve_client(
                stream,
                site.clone(),
                settings.limits.stall.0,
                stop.clone(),
            ));
        } else if let Ok(permit) = refusals.clone().try_acquire_owned() {
            tokio::spawn(async move {
                let _ = tokio::time::timeout(REFUSAL_TIME, refuse(stream)).await;
                drop(permit);
            });
        }
    }
    drop(listener);
    open.close();
    open.wait().await;
}

/// How many connections the process has descriptors for, after raising its soft limit. Without
/// one to spare, a client could not even be refused.
#[cfg(unix)]
fn most_connections() -> usize {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

    /// macOS allows no more, whatever its hard limit says.
    const WANTED: u64 = 10_240;
    /// A request also holds connections to sources and to a model.
    const EACH: u64 = 4;

    let limit = getrlimit(Resource::Nofile);
    let wanted = limit.maximum.map_or(WANTED, |most| most.min(WANTED));
    if limit.current.is_some_and(|current| current < wanted) {
        let _ = setrlimit(
            Resource::Nofile,
            Rlimit {
                current: Some(wanted),
                ..limit
            },
        );
    }
    let current = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    usize::try_from(current / EACH).unwrap_or(usize::MAX)
}

#[cfg(not(unix))]
fn most_connections() -> usize {
    usize::MAX
}

async fn serve_client(
    stream: TcpStream,
    site: Arc<dyn Site>,
    stall: Duration,
    stop: CancellationToken,
) {
    // Without this, each small write of a stream waits for the last one's acknowledgement.
    let _ = stream.set_nodelay(true);
    let service = service_fn(|request: hyper::Request<_>| {
        let response = site.answer(request.map(Body::new));
        async move { Ok::<_, Infallible>(with_retry_after(response.await)) }
    });
    let stream = TokioIo::new(WriteTimeout {
        stream,
        stall,
        blocked: None,
    });
    // The timeout also ends a connection that is idle between requests.
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(stall);
    let mut connection = pin!(builder.serve_connection(stream, service));
    if stop
        .run_until_cancelled(connection.as_mut())
        .await
        .is_none()
    {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}

/// Whichever edge says that it is busy, the client is told when to come back.
fn with_retry_after(mut response: Response) -> Response {
    if matches!(
        response.status(),
        StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE
    ) {
        response
            .headers_mut()
            .entry(header::RETRY_AFTER)
            .or_insert(HeaderValue::from(1));
    }
    response
}

async fn refuse(mut stream: TcpStream) -> io::Result<()> {
    let body = r#"{"error":{"code":"overloaded","message":"too many connections are open; try again soon, or raise `limits.connections` and the limit on open files"}}"#;
    let head = "HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-type: application/json";
    // Some clients take a reply that comes before their request for a fault.
    let _ = stream.read(&mut [0; 1024]).await?;
    stream
        .write_all(format!("{head}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).as_bytes())
        .await?;
    stream.shutdown().await?;
    // Closing with some of the request unread would reset the connection, and lose the reply.
    tokio::io::copy(&mut stream, &mut tokio::io::sink())
        .await
        .map(drop)
}

/// A connection whose writes fail once the client has taken nothing for `stall`.
struct WriteTimeout {
    stream: TcpStream,
    stall: Duration,
    blocked: Option<Pin<Box<Sleep>>>,
}

impl WriteTimeout {
    fn watch(
        &mut self,
        cx: &mut Context<'_>,
        written: Poll<io::Result<usize>>,
    ) -> Poll<io::Result<usize>> {
        if written.is_ready() {
            self.blocked = None;
            return written;
        }
        let blocked = self
            .blocked
            .get_or_insert_with(|| Box::pin(tokio::time::sleep(self.stall)));
        ready!(blocked.as_mut().poll(cx));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }
}

impl AsyncRead for WriteTimeout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(cx, buffer)
    }
}

impl AsyncWrite for WriteTimeout {
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(cx, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(cx, slices);
        self.watch(cx, written)
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(cx)
    }
}
