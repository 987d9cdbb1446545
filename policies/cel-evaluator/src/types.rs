//! The types that the checker knows.

use std::fmt;
use std::sync::Arc;

#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Type {
    Dyn,
    Null,
    Bool,
    Int,
    Uint,
    Double,
    String,
    Bytes,
    Duration,
    Timestamp,
    Type,
    List(Arc<Type>),
    Map(Arc<Type>, Arc<Type>),
    Optional(Arc<Type>),
    /// A type that is known by its name, such as `kubernetes.Quantity` or `JSONPatch`.
    Object(Arc<str>),
    /// One that the checker has yet to infer.
    #[doc(hidden)]
    Parameter(usize),
}

impl Type {
    pub fn list(item: Self) -> Self {
        Self::List(item.into())
    }

    pub fn map(key: Self, value: Self) -> Self {
        Self::Map(key.into(), value.into())
    }

    pub fn optional(inner: Self) -> Self {
        Self::Optional(inner.into())
    }

    pub fn object(name: &str) -> Self {
        Self::Object(name.into())
    }

    /// The name that `type()` gives to its values.
    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Dyn | Self::Parameter(_) => "dyn",
            Self::Null => "null_type",
            Self::Bool => "bool",
            Self::Int => "int",
            Self::Uint => "uint",
            Self::Double => "double",
            Self::String => "string",
            Self::Bytes => "bytes",
            Self::Duration => "google.protobuf.Duration",
            Self::Timestamp => "google.protobuf.Timestamp",
            Self::Type => "type",
            Self::List(_) => "list",
            Self::Map(..) => "map",
            Self::Optional(_) => "optional_type",
            Self::Object(name) => name,
        }
    }

    pub(crate) fn parameters(&self) -> impl Iterator<Item = &Self> {
        let pair = match self {
            Self::List(inner) | Self::Optional(inner) => [Some(&**inner), None],
            Self::Map(key, value) => [Some(&**key), Some(&**value)],
            _ => [None, None],
        };
        pair.into_iter().flatten()
    }

    pub(crate) fn map_parameters(&self, mut change: impl FnMut(&Self) -> Self) -> Self {
        match self {
            Self::List(item) => Self::list(change(item)),
            Self::Optional(inner) => Self::optional(change(inner)),
            Self::Map(key, value) => Self::map(change(key), change(value)),
            other => other.clone(),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::List(inner) | Self::Optional(inner) => write!(f, "{}({inner})", self.name()),
            Self::Map(key, value) => write!(f, "map({key}, {value})"),
            _ => f.write_str(self.name()),
        }
    }
}
