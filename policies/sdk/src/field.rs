//! Places in an object, in the notation that usher maps back to a line and column.

use std::fmt::{self, Write};

/// A place in an object or in settings.
///
/// ```
/// # use usher_sdk::Field;
/// let field = Field::new("spec.containers").index(0).key("env").key("a.b");
/// assert_eq!(field.to_string(), "spec.containers[0].env[a.b]");
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Field(pub(crate) String);

impl Field {
    /// The whole object.
    pub fn root() -> Self {
        Self::default()
    }

    /// A fixed path, such as `spec.replicas`. Add names that come from data with [`Field::key`].
    pub fn new(path: &str) -> Self {
        Self(path.to_owned())
    }

    /// The member of this map with the given name, whatever characters it holds.
    #[must_use]
    pub fn key(mut self, name: &str) -> Self {
        let plain = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
        match (plain, self.0.is_empty()) {
            (true, true) => self.0.push_str(name),
            (true, false) => self.0.extend([".", name]),
            (false, _) => self.0.extend(["[", name, "]"]),
        }
        self
    }

    /// The item of this list at the given position.
    #[must_use]
    pub fn index(mut self, position: usize) -> Self {
        let _ = write!(self.0, "[{position}]");
        self
    }
}

impl From<&str> for Field {
    fn from(path: &str) -> Self {
        Self::new(path)
    }
}

impl fmt::Display for Field {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
