//! The methods of `authorizer`. Only their types and costs are here; an [`crate::Activation`] answers them.

/// Its signature and its cost.
pub(crate) fn authorizer_method(name: &str) -> Option<(&'static str, u64)> {
    let signature = match name {
        "check" => return Some(("PathCheck.(string) -> Decision | ResourceCheck.(string) -> Decision", 350_000)),
        "path" => "Authorizer.(string) -> PathCheck",
        "group" => "Authorizer.(string) -> GroupCheck",
        "serviceAccount" => "Authorizer.(string, string) -> Authorizer",
        "resource" => "GroupCheck.(string) -> ResourceCheck",
        "subresource" | "namespace" | "name" | "fieldSelector" | "labelSelector" => {
            "ResourceCheck.(string) -> ResourceCheck"
        }
        "allowed" | "errored" => "Decision.() -> bool",
        "reason" | "error" => "Decision.() -> string",
        _ => return None,
    };
    Some((signature, 1))
}
