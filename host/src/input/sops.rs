//! Files that sops has encrypted. The cluster gets the plain text, which usher does not have.

use super::tape::{Members, Tape};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;
use usher_core::object::{self, Json};

const CIPHERTEXT: &str = "ENC[AES256_GCM,";

pub const WHOLE: &str = "sops has encrypted this object; to judge it, pipe `sops --decrypt` into usher";
pub const VALUES: &str = "sops has encrypted values of this object, so only the rest of it was judged";

/// Whether JSON text has an encrypted value, as it is or in base64.
pub fn holds_ciphertext(json: &str) -> bool {
    json.contains(CIPHERTEXT) || json.contains(&BASE64_STANDARD.encode(CIPHERTEXT))
}

pub(super) fn is_encrypted(tape: &Tape, document: &Members) -> bool {
    document.get("sops").is_some_and(|record| tape.members(record).get("mac").is_some())
}

/// The object with ciphertext standing for each encrypted string. `None` if that would misstate
/// what the object is, or the type of a value.
pub fn readable_part(json: &str) -> Option<Json> {
    let mut tree = object::tree(json).ok()?;
    tree.as_object_mut()?.remove("sops");
    let hides_identity =
        ["apiVersion", "kind", "metadata"].iter().any(|key| tree[key].to_string().contains(CIPHERTEXT));
    let text = tree.to_string();
    let hides_type = ["int", "float", "bool"].iter().any(|it| text.contains(&format!(",type:{it}]\"")));
    if hides_identity || hides_type {
        return None;
    }
    let encoded = if tree["kind"] == "Secret" { "data" } else { "binaryData" };
    for value in tree.get_mut(encoded).and_then(Value::as_object_mut).into_iter().flat_map(|it| it.values_mut()) {
        if let Some(ciphertext) = value.as_str().filter(|it| it.starts_with(CIPHERTEXT)) {
            *value = BASE64_STANDARD.encode(ciphertext).into();
        }
    }
    Some(tree.to_string().into())
}
