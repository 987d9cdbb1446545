//! `format.dns1123Label()` and the other named formats. The messages are Kubernetes', since policies pass them on.

use super::cost::tenth;
use super::{Function, Timestamp, url};
use crate::Value::{self, String as Text};
use crate::error::Result;
use crate::eval::Context;

#[derive(Debug)]
pub struct Format {
    pub(crate) name: &'static str,
    /// Kubernetes charges as for a regular expression of this length.
    pattern_length: u64,
    problems: fn(&str) -> Vec<String>,
}

/// Each format is also a function of its own.
macro_rules! formats {
    ($($name:literal, $pattern_length:literal, $problems:expr;)+) => {
        static FORMATS: &[Format] = &[$(Format { name: $name, pattern_length: $pattern_length, problems: $problems }),+];

        pub(super) const FUNCTIONS: &[Function] = &[
            function!("format.named", "(string) -> optional<NamedFormat>", Unit, |cx| [Text(name)] => cx.optional(named(name))),
            function!("validate", "NamedFormat.(string) -> optional<list<string>>", Own, |cx|
                [Value::Format(format), Text(text)] => format.validate(cx, text)?,
            ),
            $(function!(concat!("format.", $name), "() -> NamedFormat", Unit, |_| [] => named($name).unwrap_or(Value::Null))),+
        ];
    };
}

formats! {
    "dns1123Label", 30, label;
    "dns1123Subdomain", 60, subdomain;
    "dns1035Label", 30, label_1035;
    "dns1123LabelPrefix", 30, |text| label(&completed(text));
    "dns1123SubdomainPrefix", 60, |text| subdomain(&completed(text));
    "dns1035LabelPrefix", 30, |text| label_1035(&completed(text));
    "qualifiedName", 60, qualified_name;
    "labelValue", 40, |text| problems(text, 63, (!text.is_empty() && !is_name(text)).then_some(NOT_LABEL_VALUE));
    "uri", 1103, |text| url::check(text).err().into_iter().collect();
    "uuid", 70, |text| unless(is_uuid(text), "does not match the UUID format");
    "byte", 84, |text| unless(is_base64(text), "invalid base64");
    "date", 71, |text| unless(is_date(text), "invalid date");
    "datetime", 71, |text| unless(is_date_time(text), "invalid datetime");
}

const NOT_LABEL: &str = "a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', and must \
    start and end with an alphanumeric character (e.g. 'my-name',  or '123-abc', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?')";
const NOT_SUBDOMAIN: &str = "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or \
    '.', and must start and end with an alphanumeric character (e.g. 'example.com', regex used for validation is \
    '[a-z0-9]([-a-z0-9]*[a-z0-9])?(\\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*')";
const NOT_LABEL_1035: &str = "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an \
    alphabetic character, and end with an alphanumeric character (e.g. 'my-name',  or 'abc-123', regex used for \
    validation is '[a-z]([-a-z0-9]*[a-z0-9])?')";
const NOT_NAME: &str = "must consist of alphanumeric characters, '-', '_' or '.', and must start and end with an \
    alphanumeric character (e.g. 'MyName',  or 'my.name',  or '123-abc', regex used for validation is \
    '([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]')";
const NOT_LABEL_VALUE: &str = "a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or \
    '.', and must start and end with an alphanumeric character (e.g. 'MyValue',  or 'my_value',  or '12345', regex \
    used for validation is '(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])?')";

fn named(name: &str) -> Option<Value<'static>> {
    FORMATS.iter().find(|format| format.name == name).map(Value::Format)
}

impl Format {
    fn validate<'a>(&self, cx: &mut Context<'a>, text: &str) -> Result<Value<'a>> {
        cx.meter.charge(tenth(1 + text.chars().count()) * self.pattern_length.div_ceil(4))?;
        let problems = (self.problems)(text).iter().map(|problem| cx.string(problem)).collect::<Result<Vec<_>>>()?;
        let list = (!problems.is_empty()).then(|| cx.list(problems)).transpose()?;
        Ok(cx.optional(list))
    }
}

fn unless(is_valid: bool, problem: &str) -> Vec<String> {
    if is_valid { Vec::new() } else { vec![problem.to_owned()] }
}

fn problems(text: &str, max_length: usize, other: Option<&str>) -> Vec<String> {
    let too_long = (text.len() > max_length).then(|| format!("must be no more than {max_length} characters"));
    too_long.into_iter().chain(other.map(str::to_owned)).collect()
}

/// It starts and ends with a letter or digit, and may have `others` between.
fn is_word(text: &str, others: &str) -> bool {
    let is_alphanumeric = |letter: char| letter.is_ascii_alphanumeric();
    text.starts_with(is_alphanumeric)
        && text.ends_with(is_alphanumeric)
        && text.chars().all(|it| is_alphanumeric(it) || others.contains(it))
}

fn is_name(text: &str) -> bool {
    is_word(text, "-_.")
}

fn is_label(text: &str) -> bool {
    is_word(text, "-") && !text.contains(|letter: char| letter.is_ascii_uppercase())
}

fn label(text: &str) -> Vec<String> {
    let problem = if text.split('.').all(is_label) { "must not contain dots" } else { NOT_LABEL };
    problems(text, 63, (!is_label(text)).then_some(problem))
}

fn subdomain(text: &str) -> Vec<String> {
    problems(text, 253, (!text.split('.').all(is_label)).then_some(NOT_SUBDOMAIN))
}

fn label_1035(text: &str) -> Vec<String> {
    problems(text, 63, (!is_label(text) || text.starts_with(|it: char| it.is_ascii_digit())).then_some(NOT_LABEL_1035))
}

/// A prefix may end in a dash. Kubernetes puts one letter in the place of that and of the byte before it.
fn completed(prefix: &str) -> String {
    match prefix.strip_suffix('-').filter(|rest| !rest.is_empty()) {
        Some(rest) => format!("{}a", rest.get(..rest.len() - 1).unwrap_or(rest)),
        None => prefix.to_owned(),
    }
}

fn qualified_name(text: &str) -> Vec<String> {
    let (prefix, name) = text.split_once('/').map_or((None, text), |(prefix, name)| (Some(prefix), name));
    if name.contains('/') {
        let example = "with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')";
        return vec![format!("a qualified name {NOT_NAME} {example}")];
    }
    let empty = |part: &str| unless(!part.is_empty(), "must be non-empty");
    let of_prefix =
        prefix.into_iter().flat_map(|prefix| if prefix.is_empty() { empty(prefix) } else { subdomain(prefix) });
    let of_name = empty(name).into_iter().chain(problems(name, 63, (!is_name(name)).then_some(NOT_NAME)));
    of_prefix.map(|it| format!("prefix part {it}")).chain(of_name.map(|it| format!("name part {it}"))).collect()
}

/// Each dash is optional.
fn is_uuid(text: &str) -> bool {
    let take =
        |text: &str, count: usize| text.get(..count).is_some_and(|it| it.bytes().all(|it| it.is_ascii_hexdigit()));
    let rest = [8, 4, 4, 4].into_iter().try_fold(text, |rest, count| {
        take(rest, count).then(|| rest[count..].strip_prefix('-').unwrap_or(&rest[count..]))
    });
    rest.is_some_and(|rest| rest.len() == 12 && take(rest, 12))
}

fn is_base64(text: &str) -> bool {
    let data = text.trim_end_matches('=');
    let is_padded = !text.is_empty() && text.len().is_multiple_of(4) && text.len() - data.len() <= 2;
    is_padded && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'/'))
}

fn is_date(text: &str) -> bool {
    Timestamp::parse(&format!("{text}T00:00:00Z")).is_some()
}

fn is_date_time(text: &str) -> bool {
    Timestamp::parse(&text.to_ascii_uppercase()).is_some()
}
