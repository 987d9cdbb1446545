//! Reads the types that the library's tables spell out. Text costs nothing until an expression names the function.
//!
//! `string.(int) -> string | (list<A>) -> A` is a method and a function. `A` and `B` stand for any type.
//! An overload with `ordered` or `summable` stands for one with each such type.

use super::unify::Inference;
use crate::Type;

const ORDERED: [&str; 8] = ["int", "uint", "double", "bool", "duration", "timestamp", "string", "bytes"];
const SUMMABLE: [&str; 4] = ["int", "uint", "double", "duration"];

pub(super) struct Overload {
    /// The receiver comes first.
    pub args: Vec<Type>,
    pub result: Type,
}

pub(super) fn overloads(text: &str, is_method: bool, types: &mut Inference) -> Vec<Overload> {
    let mut found = Vec::new();
    for overload in text.split('|').map(str::trim).filter(|overload| overload.starts_with('(') != is_method) {
        let members: &[&str] = match () {
            () if overload.contains("ordered") => &ORDERED,
            () if overload.contains("summable") => &SUMMABLE,
            () => &[""],
        };
        for member in members {
            let mut reader = Reader { words: words(overload), member, parameters: [None, None], types };
            let mut args: Vec<Type> = std::iter::from_fn(|| reader.next_type()).collect();
            found.extend(args.pop().map(|result| Overload { args, result }));
        }
    }
    found
}

pub(super) fn one_type(text: &str, types: &mut Inference) -> Option<Type> {
    Reader { words: words(text), member: "", parameters: [None, None], types }.next_type()
}

/// Each type takes a fixed number of others, so the punctuation is only for people.
fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric()).filter(|word| !word.is_empty())
}

struct Reader<'r, Words> {
    words: Words,
    member: &'r str,
    parameters: [Option<Type>; 2],
    types: &'r mut Inference,
}

impl<'r, Words: Iterator<Item = &'r str>> Reader<'r, Words> {
    fn next_type(&mut self) -> Option<Type> {
        let word = self.words.next()?;
        Some(match if matches!(word, "ordered" | "summable") { self.member } else { word } {
            "dyn" => Type::Dyn,
            "bool" => Type::Bool,
            "int" => Type::Int,
            "uint" => Type::Uint,
            "double" => Type::Double,
            "string" => Type::String,
            "bytes" => Type::Bytes,
            "duration" => Type::Duration,
            "timestamp" => Type::Timestamp,
            "type" => Type::Type,
            "list" => Type::list(self.next_type()?),
            "optional" => Type::optional(self.next_type()?),
            "map" => Type::map(self.next_type()?, self.next_type()?),
            "A" | "B" => self.parameters[usize::from(word == "B")].get_or_insert_with(|| self.types.fresh()).clone(),
            "IP" | "CIDR" => Type::object(&["net.", word].concat()),
            "Authorizer" | "PathCheck" | "GroupCheck" | "ResourceCheck" | "Decision" => {
                Type::object(&["kubernetes.authorization.", word].concat())
            }
            _ => Type::object(&["kubernetes.", word].concat()),
        })
    }
}
