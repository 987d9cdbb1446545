//! The resources that a policy sees only if it names them, in a cluster and in its audit.

use super::{Matcher, Request, fits};

/// What a wildcard leaves out, by group and resource: what nodes, logins and the control plane need
/// in order to work, and so to start usher again.
pub const WILDCARD_EXCLUDED: [(&str, &str); 8] = [
    ("", "events"),
    ("", "nodes"),
    ("authentication.k8s.io", "*"),
    ("authorization.k8s.io", "*"),
    ("certificates.k8s.io", "certificatesigningrequests"),
    ("coordination.k8s.io", "leases"),
    ("events.k8s.io", "events"),
    ("storage.k8s.io", "csinodes"),
];

pub fn is_wildcard_excluded(group: &str, resource: &str) -> bool {
    WILDCARD_EXCLUDED.iter().any(|spared| spared.0 == group && fits(spared.1, resource))
}

/// The groups whose objects no webhook of usher's is shown: those that configure admission, and usher itself.
const UNREVIEWED_GROUPS: [&str; 2] = ["admissionregistration.k8s.io", "usher.dev"];

impl Matcher {
    /// Whether the request is for such a resource, which neither the module nor the entry names.
    pub fn excludes_from_wildcard(&self, request: &Request) -> bool {
        is_wildcard_excluded(&request.resource.group, &request.resource.resource) && self.leaves_unnamed(request)
    }

    /// Whether a file is left out as a cluster would leave it out. Without `rules`, or where they name it, a policy is
    /// still shown what configures admission: that can be checked nowhere else.
    pub fn is_never_sent(&self, request: &Request) -> bool {
        self.excludes_from_wildcard(request)
            || UNREVIEWED_GROUPS.contains(&&*request.resource.group)
                && self.rules.is_some()
                && self.leaves_unnamed(request)
    }

    fn leaves_unnamed(&self, Request { kind, resource, .. }: &Request) -> bool {
        let mut named = self.rules.iter().flatten().flat_map(|rule| &rule.resources);
        // A policy with matching of its own is one that the API server runs, and that spares none of these.
        self.filter.is_none()
            && !self.matches.iter().any(|it| it.kind.same_as(kind))
            && !named.any(|named| named.split('/').next() == Some(&resource.resource))
    }
}
