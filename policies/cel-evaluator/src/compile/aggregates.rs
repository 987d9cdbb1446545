//! Literal lists, maps and objects.

use super::names::undeclared;
use super::unify::most_general;
use super::{Checked, Checker, mistake};
use crate::Type;
use crate::program::{Item, Node};
use cel::common::ast::{EntryExpr, IdedExpr, ListExpr, MapExpr, StructExpr};

/// The types of a literal's members, each with the parser's node.
type Members = Vec<(u64, Type)>;

impl Checker<'_> {
    /// Also gives the type of each item.
    pub(super) fn list(&mut self, list: &ListExpr) -> Checked<(Node, Type, Members)> {
        let (mut items, mut types) = (Vec::new(), Vec::new());
        for (position, element) in list.elements.iter().enumerate() {
            let (item, ty) = self.item(element, list.optional_indices.binary_search(&position).is_ok())?;
            items.push(item);
            types.push((element.id, ty));
        }
        let is_constant = items.iter().all(|item| item.value.is_constant());
        Ok((self.keep_if(is_constant, Node::List(items)), Type::list(self.join(&types)), types))
    }

    pub(super) fn map(&mut self, map: &MapExpr) -> Checked {
        let (mut entries, mut keys, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for entry in &map.entries {
            let EntryExpr::MapEntry(entry) = &entry.expr else { return mistake(entry.id, "Syntax error") };
            let (key, key_type) = self.check(&entry.key)?;
            let (value, value_type) = self.item(&entry.value, entry.optional)?;
            entries.push((key, value));
            keys.push((entry.key.id, key_type));
            values.push((entry.value.id, value_type));
        }
        let is_constant = entries.iter().all(|(key, item)| key.is_constant() && item.value.is_constant());
        let ty = Type::map(self.join(&keys), self.join(&values));
        Ok((self.keep_if(is_constant, Node::Map { type_name: None, entries }), ty))
    }

    pub(super) fn object(&mut self, id: u64, object: &StructExpr) -> Checked {
        let type_name = object.type_name.trim_start_matches('.');
        if !self.can_construct(type_name) {
            return undeclared(id, type_name);
        }
        let mut entries = Vec::new();
        for entry in &object.entries {
            let EntryExpr::StructField(field) = &entry.expr else { return mistake(entry.id, "Syntax error") };
            let (value, found) = self.item(&field.value, field.optional)?;
            let wanted = self.field_type(entry.id, type_name, &field.field)?;
            if !self.types.unify(&wanted, &found) {
                let (name, found) = (&field.field, self.describe(&found));
                let message = format!("expected type of field '{name}' is '{wanted}' but provided type is '{found}'");
                return mistake(entry.id, message);
            }
            entries.push((Node::String(field.field.as_str().into()), value));
        }
        Ok((Node::Map { type_name: Some(type_name.into()), entries }, Type::object(type_name)))
    }

    /// Kubernetes refuses `[1, "a"]`, and even `[object.a, "a"]`.
    pub(super) fn check_homogeneity(&mut self) -> Checked<()> {
        for (first, other, id) in std::mem::take(&mut self.siblings) {
            if self.types.finish(&first) != self.types.finish(&other) {
                return self.mismatch(id, &first, &other);
            }
        }
        Ok(())
    }

    fn item(&mut self, expr: &IdedExpr, is_optional: bool) -> Checked<(Item, Type)> {
        let (value, ty) = self.check(expr)?;
        let ty = match self.types.resolve(&ty) {
            Type::Optional(inner) if is_optional => (*inner).clone(),
            ty if !is_optional || ty == Type::Dyn => ty,
            ty => return self.mismatch(expr.id, &Type::optional(ty.clone()), &ty),
        };
        Ok((Item { value, is_optional }, ty))
    }

    fn join(&mut self, types: &[(u64, Type)]) -> Type {
        let Some(((_, first), rest)) = types.split_first() else { return self.types.fresh() };
        let mut joined = first;
        for (id, ty) in rest {
            joined = if self.types.unify(joined, ty) { most_general(joined, ty) } else { &Type::Dyn };
            if !self.may_mix && ty != first {
                self.siblings.push((first.clone(), ty.clone(), *id));
            }
        }
        joined.clone()
    }

    fn keep_if(&mut self, is_constant: bool, literal: Node) -> Node {
        if is_constant { Node::Constant { slot: self.new_slot(), literal: literal.into() } } else { literal }
    }
}
