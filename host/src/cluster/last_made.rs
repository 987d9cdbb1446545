//! Finds what a workload made last, for `existingViolations` to compare a new Pod, ReplicaSet or Job with.

use super::{Api, ApiError, Selection, Stored};
use parking_lot::Mutex;
use serde::Deserialize;
use std::collections::HashMap;
use std::time::{Duration, Instant};
use usher_core::object::{Json, TypeMeta, edit};
use usher_core::workload::Owners;

/// An answer takes a list of the namespace, and a controller creates many Pods at once or tries again at once.
const LIFETIME: Duration = Duration::from_secs(10);
const MAX_ANSWERS: usize = 256;
const MAX_ANSWER_BYTES: usize = 64 << 10;

/// A kind, a namespace and the owners.
type Question = (TypeMeta, String, Owners);

#[derive(Default)]
pub(super) struct LastMade(Mutex<HashMap<Question, (Instant, Option<Json>)>>);

impl LastMade {
    pub async fn find(
        &self,
        api: &Api,
        kind: &TypeMeta,
        namespace: &str,
        owners: &Owners,
    ) -> Result<Option<Json>, ApiError> {
        let question = (kind.clone(), namespace.to_owned(), owners.clone());
        if let Some((_, answer)) = self.0.lock().get(&question).filter(|(at, _)| at.elapsed() < LIFETIME) {
            return Ok(answer.clone());
        }
        let answer = search(api, &question).await?;
        let mut answers = self.0.lock();
        answers.retain(|_, (at, _)| at.elapsed() < LIFETIME);
        if answers.len() < MAX_ANSWERS && answer.as_ref().is_none_or(|json| json.len() <= MAX_ANSWER_BYTES) {
            answers.insert(question, (Instant::now(), answer.clone()));
        }
        Ok(answer)
    }
}

async fn search(api: &Api, (kind, namespace, owners): &Question) -> Result<Option<Json>, ApiError> {
    let Some(served) = api.discover_once(kind).await? else { return Ok(None) };
    let mut list = api.list(&served, &Selection { namespace: Some(namespace.clone()), ..Selection::default() });
    let rank = |Stored { object, .. }: Stored| {
        let theirs = Owners::of(kind, &object.json).filter(|theirs| theirs.topmost == owners.topmost)?;
        Some(((theirs.controller == owners.controller, created(&object.json)), object.json))
    };
    let mut best = None;
    while let Some(batch) = list.next().await? {
        best = batch.into_iter().filter_map(rank).chain(best).max();
    }
    Ok(best.map(|(_, json)| edit::slim(&json)).transpose()?)
}

fn created(json: &str) -> Option<String> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Metadata {
        creation_timestamp: String,
    }
    let metadata: Metadata = serde_json::from_str(edit::member(json, "metadata").ok()??.get()).ok()?;
    Some(metadata.creation_timestamp)
}
