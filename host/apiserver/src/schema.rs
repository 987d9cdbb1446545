//! One view of a value's type, for built-in kinds and custom ones alike.

use crate::builtin::BuiltinType;
use crate::defaults::Defaulter;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Type {
    /// Any JSON, which is kept as it is.
    #[default]
    Any,
    Bool,
    Int32,
    Int64,
    Number,
    String,
    /// A string in base64.
    Bytes,
    Quantity,
    IntOrString,
    Time,
    MicroTime,
    List,
    /// An object with keys of the user's choice.
    Map,
    /// An object with named fields.
    Struct,
}

/// `x-kubernetes-list-type`, which server-side apply follows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ListType {
    #[default]
    Atomic,
    Set,
    /// Items are told apart by [`Schema::list_map_keys`].
    Map,
}

/// The type of one value, with the markers of the field that holds it.
#[derive(Debug, Default)]
pub struct Schema {
    pub(crate) ty: Type,
    pub(crate) fields: Fields,
    /// A list's items, or the values of keys that are not fields.
    pub(crate) element: Option<Box<Schema>>,
    pub(crate) default: Option<String>,
    pub(crate) list_type: ListType,
    pub(crate) list_map_keys: Vec<String>,
    pub(crate) atomic: bool,
    pub(crate) patch_merge_key: Option<String>,
    pub(crate) patch_merges: bool,
    pub(crate) patch_retains_keys: bool,
    pub(crate) patch_replaces: bool,
    pub(crate) preserves_unknown_fields: bool,
    /// It is from a CRD and has no Go type, so decoding neither checks nor rewrites its scalars.
    pub(crate) custom: bool,
    pub(crate) nullable: bool,
    /// `false`, `0`, `""`, `[]` or `{}` is not the same as leaving the field out.
    pub(crate) keeps_zero: bool,
    /// A quantity that is rounded up to thousandths.
    pub(crate) milli: bool,
    /// A boolean may stand in this struct's place.
    pub(crate) or_bool: bool,
    /// So may a list of such structs.
    pub(crate) or_array: bool,
}

#[derive(Debug)]
pub(crate) enum Fields {
    Own(Struct),
    Builtin(&'static BuiltinType),
}

impl Default for Fields {
    fn default() -> Self {
        Self::Own(Struct::default())
    }
}

#[derive(Debug, Default)]
pub(crate) struct Struct {
    /// In the order of their names.
    pub fields: Vec<(String, Schema)>,
    /// The positions of those that have a default.
    pub defaulted: Vec<usize>,
    pub defaulter: Option<Defaulter>,
}

impl Struct {
    pub fn new(mut fields: Vec<(String, Schema)>, defaulter: Option<Defaulter>) -> Self {
        fields.sort_by(|a, b| a.0.cmp(&b.0));
        let defaulted = (0..fields.len()).filter(|at| fields[*at].1.default.is_some()).collect();
        Self { fields, defaulted, defaulter }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        // Most names differ in length, which makes a scan the quicker way for all but huge structs.
        match self.fields.len() {
            ..64 => self.fields.iter().position(|(own, _)| own == name),
            _ => self.fields.binary_search_by(|(own, _)| own.as_str().cmp(name)).ok(),
        }
    }
}

impl Schema {
    pub(crate) fn as_struct(&self) -> &Struct {
        match &self.fields {
            Fields::Own(own) => own,
            Fields::Builtin(builtin) => builtin.as_struct(),
        }
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    /// A struct's field, or a map's value whatever the name.
    pub fn field(&self, name: &str) -> Option<&Schema> {
        let own = self.as_struct();
        let other = || self.element.as_deref().filter(|_| self.ty != Type::List);
        own.position(name).map(|at| &own.fields[at].1).or_else(other)
    }

    /// A struct's fields, in the order of their names.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Schema)> {
        self.as_struct().fields.iter().map(|(name, schema)| (name.as_str(), schema))
    }

    /// A list's items.
    pub fn items(&self) -> Option<&Schema> {
        self.element.as_deref().filter(|_| self.ty == Type::List)
    }

    /// As JSON, the default that does not depend on other fields. A list's key may be left to it, as `protocol` is.
    pub fn default_json(&self) -> Option<&str> {
        self.default.as_deref()
    }

    pub fn list_type(&self) -> ListType {
        self.list_type
    }

    pub fn list_map_keys(&self) -> &[String] {
        &self.list_map_keys
    }

    /// Whether server-side apply replaces the value whole: a scalar, or an atomic list, map or struct.
    pub fn is_atomic(&self) -> bool {
        match self.ty {
            Type::List => self.list_type == ListType::Atomic,
            Type::Map | Type::Struct | Type::Any => self.atomic,
            _ => true,
        }
    }

    /// The field that tells a list's items apart in a strategic merge patch. Custom kinds have none.
    pub fn patch_merge_key(&self) -> Option<&str> {
        self.patch_merge_key.as_deref()
    }

    /// The patch strategy `merge`: a strategic merge patch merges this list instead of replacing it.
    pub fn patch_merges(&self) -> bool {
        self.patch_merges
    }

    /// The patch strategy `retainKeys`, of this struct or of this list's items.
    pub fn patch_retains_keys(&self) -> bool {
        self.patch_retains_keys
    }

    /// The patch strategy `replace`: a strategic merge patch replaces this struct whole.
    pub fn patch_replaces(&self) -> bool {
        self.patch_replaces
    }

    pub fn preserves_unknown_fields(&self) -> bool {
        self.preserves_unknown_fields || self.ty == Type::Any
    }
}
