use std::collections::BTreeSet;
use usher_sdk::prelude::*;

/// No two Ingresses may serve the same host.
#[derive(Deserialize, JsonSchema)]
struct UniqueHosts {}

impl Rule for UniqueHosts {
    fn register(&self) -> Result<Registration> {
        let kind = Kind::namespaced("networking.k8s.io/v1", "Ingress");
        let writes = Registration::new().on_write(kind.clone());
        Ok(writes.reads(kind).claims())
    }

    fn index(&self, object: &Object, entries: &mut Entries) -> Result<()> {
        hosts(*object).for_each(|host| entries.add(host));
        Ok(())
    }

    fn evaluate(&self, review: &Review, verdict: &mut Verdict) -> Result<()> {
        let held: BTreeSet<_> = review.old.into_iter().flat_map(hosts).collect();
        for host in hosts(review.object) {
            if let Some(other) = review.holder(&host) {
                let message = format!("host {host} is taken by {other}");
                verdict.conflict(held.contains(&host), "spec.rules", message);
            }
            verdict.claim(host);
        }
        Ok(())
    }
}

fn hosts(ingress: Object) -> impl Iterator<Item = String> {
    let rules = ingress.root().get("spec").get("rules").items();
    rules.filter_map(|rule| Some(rule.get("host").non_blank()?.into()))
}

usher_sdk::export!(UniqueHosts);
#[cfg(test)]
mod tests;
