//! What the guests share.

/// Puts JSON in the custom section that `kwctl annotate` would add.
#[macro_export]
macro_rules! metadata {
    ($json:literal) => {
        #[unsafe(link_section = "io.kubewarden.metadata")]
        #[used]
        static METADATA: [u8; $json.len()] = *$json;
    };
}

/// Exports a waPC policy.
#[macro_export]
macro_rules! policy {
    ($validate:path, $settings:ty) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn wapc_init() {
            use kubewarden_policy_sdk::wapc_guest::register_function;
            register_function("validate", $validate);
            register_function("validate_settings", kubewarden_policy_sdk::validate_settings::<$settings>);
            register_function("protocol_version", kubewarden_policy_sdk::protocol_version_guest);
        }
    };
}

/// Allows if there is nothing against the request.
pub fn verdict(faults: impl IntoIterator<Item = String>) -> kubewarden_policy_sdk::wapc_guest::CallResult {
    match Vec::from_iter(faults).join("; ") {
        message if message.is_empty() => kubewarden_policy_sdk::accept_request(),
        message => kubewarden_policy_sdk::reject_request(Some(message), None, None, None),
    }
}

/// For a policy without settings.
#[derive(serde::Deserialize)]
pub struct NoSettings {}

impl kubewarden_policy_sdk::settings::Validatable for NoSettings {
    fn validate(&self) -> Result<(), String> {
        Ok(())
    }
}
