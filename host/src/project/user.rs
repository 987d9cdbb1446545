//! Who applies the files.

use usher_core::object::Json;

/// The `UserInfo` that the API server makes of `kubectl --as NAME --as-group GROUP`.
pub fn user_info(name: &str, groups: &[String]) -> Json {
    let mut groups = groups.to_vec();
    let service_account = name.strip_prefix("system:serviceaccount:").and_then(|rest| rest.split_once(':'));
    if let Some((namespace, _)) = service_account.filter(|_| groups.is_empty()) {
        groups = vec!["system:serviceaccounts".to_owned(), format!("system:serviceaccounts:{namespace}")];
    }
    let implied = if name == "system:anonymous" { "system:unauthenticated" } else { "system:authenticated" };
    if !groups.iter().any(|group| group == implied || group == "system:unauthenticated") {
        groups.push(implied.to_owned());
    }
    serde_json::json!({"username": name, "groups": groups}).to_string().into()
}
