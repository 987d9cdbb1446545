//! Accepts connections, bounds their number and their idleness, and ends them gracefully.

use super::tls::Tls;
use axum::Router;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioExecutor, TokioIo};
use hyper_util::server::conn::auto::Builder;
use hyper_util::service::TowerToHyperService;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

const MAX_CONNECTIONS: u32 = 2048;
const MAX_STREAMS: u32 = 128;
const MAX_BUFFER_BYTES: usize = 64 << 10;

/// For the handshake, and again for the head of the first request.
const OPENING_TIMEOUT: Duration = Duration::from_secs(10);

/// Longer than the 90 s for which the API server keeps an idle connection, so that it is never
/// surprised by a close.
const IDLE_TIMEOUT: Duration = Duration::from_secs(120);

/// The longest that the API server waits for a review.
const CLOSING_TIMEOUT: Duration = Duration::from_secs(30);

/// Serves until `stop`, then until the requests in flight are answered.
pub async fn serve(listener: TcpListener, tls: Option<Arc<Tls>>, router: Router, stop: CancellationToken) {
    let slots = Arc::new(Semaphore::new(MAX_CONNECTIONS as usize));
    while let Some(accepted) = stop.run_until_cancelled(listener.accept()).await {
        match accepted {
            // Past the limit the stream is dropped, which refuses the client at once.
            Ok((stream, _)) => {
                if let Ok(slot) = slots.clone().try_acquire_owned() {
                    let connection = open(stream, tls.clone(), router.clone(), stop.child_token());
                    tokio::spawn(async move {
                        connection.await;
                        drop(slot);
                    });
                }
            }
            Err(error) => {
                // Out of file descriptors, most likely: trying again at once would only spin.
                tracing::warn!(%error, "cannot accept a connection");
                sleep(Duration::from_millis(100)).await;
            }
        }
    }
    drop(listener);
    drop(slots.acquire_many(MAX_CONNECTIONS).await);
}

async fn open(stream: TcpStream, tls: Option<Arc<Tls>>, router: Router, stop: CancellationToken) {
    let _ = stream.set_nodelay(true);
    let Some(tls) = tls else { return converse(stream, router, stop).await };
    let Some(tls) = tls.acceptor() else { return };
    match timeout(OPENING_TIMEOUT, tls.accept(stream)).await {
        Ok(Ok(stream)) => converse(stream, router, stop).await,
        Ok(Err(error)) => tracing::debug!(%error, "TLS handshake failed"),
        Err(_) => tracing::debug!("TLS handshake timed out"),
    }
}

async fn converse(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    router: Router,
    stop: CancellationToken,
) {
    let active = Arc::new(AtomicBool::new(false));
    let (routes, marker) = (TowerToHyperService::new(router), active.clone());
    let service = service_fn(move |request| {
        marker.store(true, Relaxed);
        routes.call(request)
    });
    let mut builder = Builder::new(TokioExecutor::new());
    // A response is small, so copying it into one write is cheaper than gathering it.
    builder.http1().max_buf_size(MAX_BUFFER_BYTES).writev(false);
    builder.http2().max_concurrent_streams(MAX_STREAMS);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));

    // One timer for the connection, rather than one for each request.
    let idle = async {
        sleep(OPENING_TIMEOUT).await;
        let mut used = false;
        while active.swap(false, Relaxed) {
            used = true;
            sleep(IDLE_TIMEOUT).await;
        }
        used
    };
    tokio::select! {
        biased;
        _ = connection.as_mut() => return,
        used = idle => if !used { return },
        () = stop.cancelled() => {}
    }
    connection.as_mut().graceful_shutdown();
    let _ = timeout(CLOSING_TIMEOUT, connection).await;
}
