//! Reads request bodies within limits of size, time and total memory.

use super::routes::Refusal;
use crate::admission::MAX_REVIEW_BYTES;
use axum::body::{Body, HttpBody};
use bytes::Bytes;
use http::StatusCode;
use http_body_util::BodyExt;
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// All bodies in memory together.
const BUDGET_BYTES: usize = 256 << 20;

/// A body up to this size is not counted, so that large or stalled ones cannot starve the usual
/// review. The limits on connections and streams bound these.
const SMALL_BODY_BYTES: usize = 32 << 10;

/// The API server's default patience for the whole call.
const BODY_TIMEOUT: Duration = Duration::from_secs(10);

pub struct Budget(Arc<Semaphore>);

impl Default for Budget {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(BUDGET_BYTES)))
    }
}

/// A body that gives its share of the budget back when the last slice of it is dropped.
#[derive(Default)]
struct Charged {
    bytes: Vec<u8>,
    share: Option<OwnedSemaphorePermit>,
}

impl AsRef<[u8]> for Charged {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Budget {
    pub async fn read(&self, body: Body) -> Result<Bytes, Refusal> {
        if body.size_hint().lower() > MAX_REVIEW_BYTES as u64 {
            return Err(too_large());
        }
        let late = async {
            // hyper hands over a body that is already there on the second poll, which needs no timer.
            tokio::task::yield_now().await;
            tokio::time::sleep(BODY_TIMEOUT).await;
        };
        tokio::select! {
            biased;
            body = self.collect(body) => body,
            () = late => Err(Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body did not arrive within 10 s")),
        }
    }

    /// Charges for bytes as they arrive, not as they are announced.
    async fn collect(&self, mut body: Body) -> Result<Bytes, Refusal> {
        let mut whole = Charged::default();
        while let Some(frame) = body.frame().await {
            let frame = frame
                .map_err(|error| Refusal::new(StatusCode::BAD_REQUEST, format!("cannot read the body: {error}")))?;
            let Ok(data) = frame.into_data() else { continue };
            let length = whole.bytes.len() + data.len();
            if length == data.len() && length <= SMALL_BODY_BYTES && body.is_end_stream() {
                return Ok(data);
            }
            if length > MAX_REVIEW_BYTES {
                return Err(too_large());
            }
            if length > SMALL_BODY_BYTES {
                let full = |_| Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "too many large reviews are in flight");
                let more = self.0.clone().try_acquire_many_owned(data.len() as u32).map_err(full)?;
                match &mut whole.share {
                    Some(share) => share.merge(more),
                    None => whole.share = Some(more),
                }
            }
            whole.bytes.extend_from_slice(&data);
        }
        Ok(Bytes::from_owner(whole))
    }
}

fn too_large() -> Refusal {
    Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, format!("a review may have at most {} MiB", MAX_REVIEW_BYTES >> 20))
}
