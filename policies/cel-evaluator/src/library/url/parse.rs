//! Splits a URL, and refuses what Go refuses.

use super::Url;
use crate::value::text::quoted;
use std::net::Ipv6Addr;

type Result<T> = std::result::Result<T, String>;

/// Whether it may stand in an HTTP request: an absolute URL, or an absolute path.
pub(in crate::library) fn check(text: &str) -> Result<()> {
    split(text, true).map(drop).map_err(|reason| format!("parse {}: {reason}", quoted(text)))
}

impl<'a> Url<'a> {
    pub(super) fn parse(text: &'a str) -> Result<Self> {
        let (main, fragment) = text.split_once('#').unwrap_or((text, ""));
        let url = split(main, false).map_err(|reason| format!("parse {}: {reason}", quoted(main)))?;
        unescape(fragment).map_err(|reason| format!("parse {}: {reason}", quoted(text)))?;
        Ok(Self { text, ..url })
    }
}

fn split(text: &str, is_request: bool) -> Result<Url<'_>> {
    let is_scheme = |word: &str| {
        word.starts_with(|it: char| it.is_ascii_alphabetic())
            && word.chars().all(|it| it.is_ascii_alphanumeric() || "+-.".contains(it))
    };
    let (scheme, rest) = text.split_once(':').filter(|(word, _)| is_scheme(word)).unwrap_or(("", text));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let mut url = Url { text, scheme, host: "", path, query };
    match text {
        _ if text.contains(|it: char| it.is_ascii_control()) => {
            return Err("net/url: invalid control character in URL".into());
        }
        "" => return Err("empty url".into()),
        "*" => return Ok(url),
        _ if text.starts_with(':') => return Err("missing protocol scheme".into()),
        _ if path.starts_with('/') => {}
        _ if scheme.is_empty() => return Err("invalid URI for request".into()),
        _ => return Ok(Url { path: "", ..url }),
    }
    if let Some(after) = path.strip_prefix("//").filter(|it| !scheme.is_empty() || !is_request && !it.starts_with('/'))
    {
        let authority;
        (authority, url.path) = after.split_at(after.find('/').unwrap_or(after.len()));
        let user;
        (user, url.host) = authority.rsplit_once('@').unwrap_or(("", authority));
        check_host(url.host)?;
        if !user.chars().all(|it| it.is_ascii_alphanumeric() || "-._:~!$&'()*+,;=%@".contains(it)) {
            return Err("net/url: invalid userinfo".into());
        }
        unescape(user)?;
    }
    unescape(url.path).map(|_| url)
}

fn check_host(host: &str) -> Result<()> {
    let (address, port) = match host.rsplit_once('[') {
        Some((_, rest)) => {
            rest.rsplit_once(']').map(|(address, port)| (Some(address), port)).ok_or("missing ']' in host")?
        }
        None => (None, host.rfind(':').map_or("", |at| &host[at..])),
    };
    if !port.is_empty() && !port.strip_prefix(':').is_some_and(|it| it.bytes().all(|it| it.is_ascii_digit())) {
        return Err(format!("invalid port {} after host", quoted(port)));
    }
    unescape(host)?;
    for (at, letter) in host.char_indices() {
        // Only what is not ASCII may be escaped, and the percent sign before a zone.
        match host.get(at..at + 3) {
            Some(escape) if letter == '%' && escape < "%8" && escape != "%25" => return Err(invalid_escape(escape)),
            _ if " #/?@\\^`{|}".contains(letter) => {
                return Err(format!("invalid character {} in host name", quoted(&host[at..=at])));
            }
            _ => {}
        }
    }
    match address.map(|address| address.split("%25").next().unwrap_or(address).parse::<Ipv6Addr>()) {
        Some(Err(_)) => Err("invalid IP-literal".into()),
        _ => Ok(()),
    }
}

fn invalid_escape(escape: &str) -> String {
    format!("invalid URL escape {}", quoted(escape))
}

pub(super) fn unescape(mut text: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(text.len());
    while let Some(at) = text.find('%') {
        bytes.extend_from_slice(&text.as_bytes()[..at]);
        let escape = &text[at..text.ceil_char_boundary(at + 3)];
        let byte = u8::from_str_radix(&escape[1..], 16).ok().filter(|_| escape.len() == 3 && !escape.contains('+'));
        bytes.push(byte.ok_or_else(|| invalid_escape(escape))?);
        text = &text[at + 3..];
    }
    bytes.extend_from_slice(text.as_bytes());
    Ok(bytes)
}
