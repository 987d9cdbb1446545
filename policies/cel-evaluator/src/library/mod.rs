//! CEL's functions and Kubernetes'. Each file has a table of them, with their types, costs and code.

/// A row of a table: `name, signature, cost, |context| [arguments] => value, ...`.
/// `compile::signature` says how to read a signature. Arguments that fit no pattern are an error.
macro_rules! function {
    ($name:expr, $signature:expr, $cost:ident, |$context:tt| $($args:pat $(if $guard:expr)? => $value:expr),+ $(,)?) => {
        $crate::library::Function {
            name: $name,
            signature: $signature,
            cost: $crate::library::Cost::$cost,
            #[allow(unreachable_code, unreachable_patterns, clippy::diverging_sub_expression, clippy::needless_question_mark)]
            run: |$context, args| match *args {
                $($args $(if $guard)? => Ok($value),)+
                _ => Err($crate::Error::unfit()),
            },
        }
    };
}

mod authorizer;
mod conversions;
mod cost;
mod durations;
mod formats;
mod interpolation;
mod lists;
mod network;
mod operators;
mod optionals;
mod patterns;
mod quantities;
mod re2;
mod semver;
mod sets;
mod strings;
mod template;
mod timestamps;
mod url;

use crate::error::{Error, Result};
use crate::eval::Context;
use crate::{Env, Value};
pub(crate) use authorizer::authorizer_method;
use cost::Cost;
pub use formats::Format;
pub(crate) use lists::sort_by_keys;
pub use network::Cidr;
pub(crate) use operators::IN_SET;
pub(crate) use patterns::{Pattern, Search};
pub use semver::Semver;
pub(crate) use strings::escape_key;
pub(crate) use template::check_template;
pub use timestamps::Timestamp;
pub use url::Url;

pub(crate) struct Function {
    pub name: &'static str,
    pub signature: &'static str,
    cost: Cost,
    run: for<'a> fn(&mut Context<'a>, &[Value<'a>]) -> Result<Value<'a>>,
}

static TABLES: [&[Function]; 13] = [
    operators::FUNCTIONS,
    strings::FUNCTIONS,
    conversions::FUNCTIONS,
    optionals::FUNCTIONS,
    patterns::FUNCTIONS,
    lists::FUNCTIONS,
    sets::FUNCTIONS,
    quantities::FUNCTIONS,
    timestamps::FUNCTIONS,
    network::FUNCTIONS,
    url::FUNCTIONS,
    semver::FUNCTIONS,
    formats::FUNCTIONS,
];

pub(crate) fn find(env: &Env, name: &str) -> Option<&'static Function> {
    let optional = [(!env.is_strict, lists::NEWEST_FUNCTIONS), (env.has_mutations, strings::MUTATION_FUNCTIONS)];
    let optional = optional.into_iter().filter_map(|(is_on, table)| is_on.then_some(table));
    TABLES.into_iter().chain(optional).flatten().find(|function| function.name == name)
}

pub(crate) fn is_conversion(name: &str) -> bool {
    conversions::FUNCTIONS.iter().any(|function| function.name == name)
}

#[inline]
pub(crate) fn call<'a>(
    function: &Function,
    cx: &mut Context<'a>,
    args: &[Value<'a>],
    is_resolved: bool,
) -> Result<Value<'a>> {
    let result = (function.run)(cx, args);
    function.cost.charge(&mut cx.meter, args, is_resolved)?;
    result.map_err(|error| if error.is_unfit() { mismatch(function.name, args) } else { error })
}

#[cold]
pub(crate) fn mismatch(name: &str, args: &[Value]) -> Error {
    let types: Vec<&str> = args.iter().map(|arg| arg.type_name()).collect();
    Error::new(format!("no such overload: {name}({})", types.join(", ")))
}
