//! One view of a value's type, for built-in kinds and custom ones alike.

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
    ty: Type,
    fields: Vec<(String, Schema)>,
    element: Option<Box<Schema>>,
    default: Option<String>,
    list_type: ListType,
    list_map_keys: Vec<String>,
    atomic: bool,
    patch_merge_key: Option<String>,
    patch_merges: bool,
    patch_retains_keys: bool,
    preserves_unknown_fields: bool,
}

impl Schema {
    pub fn ty(&self) -> Type {
        self.ty
    }

    /// A struct's field, or a map's value whatever the name.
    pub fn field(&self, name: &str) -> Option<&Schema> {
        match self.ty {
            Type::Map => self.element.as_deref(),
            _ => self.fields().find_map(|(own, schema)| (own == name).then_some(schema)),
        }
    }

    /// A struct's fields, in the order of their names.
    pub fn fields(&self) -> impl Iterator<Item = (&str, &Schema)> {
        self.fields.iter().map(|(name, schema)| (name.as_str(), schema))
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
        false
    }

    pub fn preserves_unknown_fields(&self) -> bool {
        self.preserves_unknown_fields || self.ty == Type::Any
    }
}
