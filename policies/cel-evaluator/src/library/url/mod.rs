//! URLs as Go reads them. Unlike a browser, it keeps default ports, capitals and `..`, so the `url` crate will not do.

mod parse;

use super::Function;
use crate::Value::{self, Bool, String as Text};
use crate::error::{Error, Result};
use crate::eval::Context;
pub(super) use parse::check;
use parse::unescape;
use std::collections::BTreeMap;

const PART: &str = "URL.() -> string";
const PARSE_ERROR: &str = "URL parse error during conversion from string";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("url", "(string) -> URL", Text, |cx| [Text(text)] => {
        let url = check(text).and_then(|()| Url::parse(text));
        Value::Url(cx.arena.alloc(url.map_err(|why| Error::quoting(PARSE_ERROR, format!("{PARSE_ERROR}: {why}")))?))
    }),
    function!("isURL", "(string) -> bool", Flat, |cx| [Text(text)] => cx.meter.visit(text.len()).map(|()| Bool(check(text).is_ok()))?),
    function!("getScheme", PART, Unit, |cx| [Value::Url(url)] => cx.string(&url.scheme.to_ascii_lowercase())?),
    function!("getHost", PART, Unit, |cx| [Value::Url(url)] => cx.string(&decode(url.host))?),
    function!("getHostname", PART, Unit, |cx| [Value::Url(url)] => cx.string(&decode(url.host_and_port().0))?),
    function!("getPort", PART, Unit, |cx| [Value::Url(url)] => cx.meter.scan(url.host.len()).map(|()| Text(url.host_and_port().1))?),
    function!("getEscapedPath", PART, Unit, |cx| [Value::Url(url)] => cx.string(&url.escaped_path())?),
    function!("getQuery", "URL.() -> map<string, list<string>>", Unit, |cx| [Value::Url(url)] => url.query(cx)?),
];

/// Each part is as it was written.
#[derive(Debug, Clone, Copy)]
pub struct Url<'a> {
    text: &'a str,
    scheme: &'a str,
    host: &'a str,
    path: &'a str,
    query: &'a str,
}

impl PartialEq for Url<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.scheme.eq_ignore_ascii_case(other.scheme)
            && self.text[self.scheme.len()..] == other.text[other.scheme.len()..]
    }
}

fn decode(text: &str) -> String {
    String::from_utf8_lossy(&unescape(text).unwrap_or_default()).into_owned()
}

impl<'a> Url<'a> {
    pub(crate) fn len(&self) -> usize {
        self.text.len()
    }

    fn host_and_port(&self) -> (&'a str, &'a str) {
        let split = self.host.rsplit_once(':').filter(|(_, port)| port.bytes().all(|it| it.is_ascii_digit()));
        let (host, port) = split.unwrap_or((self.host, ""));
        (host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host), port)
    }

    fn escaped_path(&self) -> String {
        let stays = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.~$&+,/:;=@".contains(&byte);
        if self.path.bytes().all(|byte| stays(byte) || b"!'()*[]%".contains(&byte)) {
            return self.path.to_owned();
        }
        let escape = |byte: u8| if stays(byte) { char::from(byte).into() } else { format!("%{byte:02X}") };
        unescape(self.path).unwrap_or_default().into_iter().map(escape).collect::<Vec<String>>().concat()
    }

    /// Pairs that are malformed are left out.
    fn query(&self, cx: &mut Context<'a>) -> Result<Value<'a>> {
        cx.meter.visit(self.query.len())?;
        let mut values = BTreeMap::<&str, Vec<Value>>::new();
        for pair in self.query.replace('+', " ").split('&') {
            if !pair.is_empty() && !pair.contains(';') && unescape(pair).is_ok() {
                let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
                values.entry(cx.str(&decode(key))?).or_default().push(cx.string(&decode(value))?);
            }
        }
        let entries = values.into_iter().map(|(key, values)| Ok((Text(key), cx.list(values)?)));
        let entries = entries.collect::<Result<Vec<_>>>()?;
        cx.map(&entries).map(Value::Map)
    }
}
