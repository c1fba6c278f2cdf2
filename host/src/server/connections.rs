//! Accepting connections, timing out slow clients, and draining.

use std::io::{self, IoSlice};
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::Router;
use axum::serve::Listener;
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use hyper_util::server::conn::auto::Builder;
use hyper_util::server::graceful::GracefulShutdown;
use hyper_util::service::TowerToHyperService;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio::time::{Instant, Sleep, sleep, timeout_at};

use crate::deployment::Live;

/// Serves until `stop`, and drains. Returns the time at which the drain is to be over.
pub async fn serve(
    mut listener: TcpListener,
    router: Router,
    live: &Live,
    stop: impl Future<Output = ()>,
) -> Instant {
    let (graceful, mut connections, mut stop) =
        (GracefulShutdown::new(), JoinSet::new(), pin!(stop));
    loop {
        let stream = tokio::select! {
            (stream, _) = Listener::accept(&mut listener) => stream,
            Some(_) = connections.join_next() => continue,
            () = &mut stop => break,
        };
        // Nagle's algorithm would delay a stream's events. Only a dead socket refuses the option.
        let _ = stream.set_nodelay(true);
        let limit = live.current().config().server.client_timeout;
        let mut builder = Builder::new(TokioExecutor::new()).http1_only();
        builder.http1().timer(TokioTimer::new()).header_read_timeout(limit);
        let socket = TokioIo::new(WriteTimeout { stream, limit, stalled: None });
        let connection = builder.serve_connection(socket, TowerToHyperService::new(router.clone()));
        connections.spawn(graceful.watch(connection.into_owned()));
    }

    drop(listener);
    tracing::info!("stopping once the requests in progress are done");
    let limit = live.current().config().server.drain_timeout;
    let deadline = Instant::now() + limit;
    if timeout_at(deadline, graceful.shutdown()).await.is_err() {
        let limit = humantime::format_duration(limit);
        tracing::warn!("cancelling the requests that are not done after {limit}");
    }
    connections.shutdown().await;
    deadline
}

/// A socket that gives up on a client which has stopped reading.
struct WriteTimeout {
    stream: TcpStream,
    limit: Duration,
    stalled: Option<Pin<Box<Sleep>>>,
}

impl AsyncRead for WriteTimeout {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for WriteTimeout {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.poll_write_vectored(context, &[IoSlice::new(bytes)])
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let Self { stream, limit, stalled } = &mut *self;
        let written = Pin::new(stream).poll_write_vectored(context, slices);
        if written.is_ready() {
            *stalled = None;
            return written;
        }
        ready!(stalled.get_or_insert_with(|| Box::pin(sleep(*limit))).as_mut().poll(context));
        Poll::Ready(Err(io::ErrorKind::TimedOut.into()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
