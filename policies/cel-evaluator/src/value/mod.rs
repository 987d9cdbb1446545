//! What expressions work on.

mod compare;
mod map;
mod read;
pub(crate) mod text;
mod write;

use crate::Quantity;
use crate::library::{Cidr, Format, Semver, Timestamp, Url};
pub(crate) use compare::{equal, order, total_order};
pub use map::Map;
pub(crate) use map::sort_by_key;
use std::net::IpAddr;

/// How deep a value may be where all of it is visited: compared, formatted or written.
pub(crate) const MAX_DEPTH: usize = 500;

/// `==` is CEL's.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub enum Value<'a> {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(&'a str),
    Bytes(&'a [u8]),
    List(&'a [Value<'a>]),
    Map(Map<'a>),
    Optional(Option<&'a Value<'a>>),
    Object(&'a Object<'a>),
    Type(&'a str),
    /// In nanoseconds.
    Duration(i64),
    Timestamp(&'a Timestamp),
    Quantity(&'a Quantity),
    Url(&'a Url<'a>),
    Ip(&'a IpAddr),
    Cidr(&'a Cidr),
    Semver(&'a Semver<'a>),
    Format(&'static Format),
}

/// What `Object.spec{...}` or `JSONPatch{...}` makes.
#[derive(Debug, Clone, Copy)]
pub struct Object<'a> {
    pub type_name: &'a str,
    pub fields: Map<'a>,
}

impl<'a> Value<'a> {
    pub fn type_name(self) -> &'a str {
        match self {
            Self::Null => "null_type",
            Self::Bool(_) => "bool",
            Self::Int(_) => "int",
            Self::Uint(_) => "uint",
            Self::Double(_) => "double",
            Self::String(_) => "string",
            Self::Bytes(_) => "bytes",
            Self::List(_) => "list",
            Self::Map(_) => "map",
            Self::Optional(_) => "optional_type",
            Self::Object(object) => object.type_name,
            Self::Type(_) => "type",
            Self::Duration(_) => "google.protobuf.Duration",
            Self::Timestamp(_) => "google.protobuf.Timestamp",
            Self::Quantity(_) => "kubernetes.Quantity",
            Self::Url(_) => "kubernetes.URL",
            Self::Ip(_) => "net.IP",
            Self::Cidr(_) => "net.CIDR",
            Self::Semver(_) => "kubernetes.Semver",
            Self::Format(_) => "kubernetes.NamedFormat",
        }
    }

    /// Of a map or an object.
    pub fn field(self, name: &str) -> Option<Self> {
        self.members()?.field(name)
    }

    pub fn as_str(self) -> Option<&'a str> {
        if let Self::String(text) = self { Some(text) } else { None }
    }

    pub fn as_bool(self) -> Option<bool> {
        if let Self::Bool(truth) = self { Some(truth) } else { None }
    }

    pub(crate) fn members(self) -> Option<Map<'a>> {
        match self {
            Self::Map(map) | Self::Object(&Object { fields: map, .. }) => Some(map),
            _ => None,
        }
    }

    /// What `size()` gives.
    pub(crate) fn size(self) -> Option<usize> {
        match self {
            Self::String(text) if text.is_ascii() => Some(text.len()),
            Self::String(text) => Some(text.chars().count()),
            Self::Bytes(bytes) => Some(bytes.len()),
            Self::List(items) => Some(items.len()),
            Self::Map(map) => Some(map.entries().len()),
            _ => None,
        }
    }

    pub(crate) fn text_len(self) -> usize {
        match self {
            Self::String(text) => text.len(),
            Self::Bytes(bytes) => bytes.len(),
            _ => 0,
        }
    }
}
