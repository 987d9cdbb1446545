//! IP addresses and networks.

use super::Function;
use crate::Value::{self, Bool, Int, Ip, String as Text};
use crate::error::{Error, Result};
use crate::value::text::quoted;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

const TEST: &str = "IP.() -> bool";
const CIDR_ERROR: &str = "network address parse error during conversion from string";

pub(super) const FUNCTIONS: &[Function] = &[
    function!("ip", "(string) -> IP | CIDR.() -> IP", Text, |cx|
        [Text(text)] => Ip(cx.arena.alloc(parse_ip(text)?)),
        [Value::Cidr(network)] => Ip(&network.address),
    ),
    function!("isIP", "(string) -> bool", Text, |_| [Text(text)] => Bool(parse_ip(text).is_ok())),
    function!("ip.isCanonical", "(string) -> bool", TextTwice, |_| [Text(text)] => Bool(parse_ip(text)?.to_string() == text)),
    function!("family", "IP.() -> int", Unit, |_| [Ip(it)] => Int(if it.is_ipv4() { 4 } else { 6 })),
    function!("isUnspecified", TEST, Unit, |_| [Ip(it)] => Bool(it.is_unspecified())),
    function!("isLoopback", TEST, Unit, |_| [Ip(it)] => Bool(it.is_loopback())),
    function!("isLinkLocalUnicast", TEST, Unit, |_| [Ip(it)] => Bool(is_link_local(*it))),
    function!("isLinkLocalMulticast", TEST, Unit, |_|
        [Ip(IpAddr::V4(it))] => Bool(matches!(it.octets(), [224, 0, 0, _])),
        [Ip(IpAddr::V6(it))] => Bool(it.segments()[0] & 0xff0f == 0xff02),
    ),
    function!("isGlobalUnicast", TEST, Unit, |_| [Ip(it)] => {
        Bool(!(it.is_unspecified() || it.is_loopback() || it.is_multicast() || is_link_local(*it) || *it == Ipv4Addr::BROADCAST))
    }),
    function!("cidr", "(string) -> CIDR", Text, |cx| [Text(text)] => Value::Cidr(cx.arena.alloc(Cidr::parse(text)?))),
    function!("isCIDR", "(string) -> bool", Text, |_| [Text(text)] => Bool(Cidr::parse(text).is_ok())),
    function!("containsIP", "CIDR.(string) -> bool | CIDR.(IP) -> bool", Flat, |_|
        [Value::Cidr(network), Ip(address)] => Bool(network.contains(*address)),
        [Value::Cidr(network), Text(text)] => Bool(network.contains(parse_ip(text).map_err(|_| Error::no_such_overload())?)),
    ),
    function!("containsCIDR", "CIDR.(string) -> bool | CIDR.(CIDR) -> bool", Flat, |_|
        [Value::Cidr(network), Value::Cidr(other)] => Bool(network.covers(*other)),
        [Value::Cidr(network), Text(text)] => Bool(network.covers(Cidr::parse(text)?)),
    ),
    function!("prefixLength", "CIDR.() -> int", Unit, |_| [Value::Cidr(it)] => Int(it.length.into())),
    function!("masked", "CIDR.() -> CIDR", Unit, |cx| [Value::Cidr(it)] => Value::Cidr(cx.arena.alloc(it.masked()))),
];

fn is_link_local(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(it) => it.is_link_local(),
        IpAddr::V6(it) => it.is_unicast_link_local(),
    }
}

fn is_mapped(address: IpAddr) -> bool {
    address.to_canonical() != address
}

/// Go's reason for the usual mistakes.
fn explain(text: &str) -> String {
    let fields = || text.split('.');
    let reason = match text.chars().find(|letter| ".:%".contains(*letter)) {
        None => "unable to parse IP",
        Some('.') if !text.chars().all(|letter| letter.is_ascii_digit() || letter == '.') => {
            let rest = text.trim_start_matches(|letter: char| letter.is_ascii_digit() || letter == '.');
            &format!("unexpected character (at {})", quoted(rest))
        }
        Some('.') if fields().any(|it| it.len() > 1 && it.starts_with('0')) => "IPv4 field has octet with leading zero",
        Some('.') if fields().any(|it| !it.is_empty() && it.parse::<u8>().is_err()) => "IPv4 field has value >255",
        Some('.') if fields().any(str::is_empty) => "IPv4 field must have at least one digit",
        Some('.') if fields().count() < 4 => "IPv4 address too short",
        Some('.') => "IPv4 address too long",
        Some(_) => "invalid IPv6 address",
    };
    format!("ParseAddr({}): {reason}", quoted(text))
}

fn parse_ip(text: &str) -> Result<IpAddr> {
    let has_zone = || text.split_once('%').is_some_and(|(it, zone)| it.parse::<Ipv6Addr>().is_ok() && !zone.is_empty());
    let message = match text.parse() {
        Ok(address) if !is_mapped(address) => return Ok(address),
        Ok(_) => format!("IPv4-mapped IPv6 address {} is not allowed", quoted(text)),
        Err(_) if has_zone() => format!("IP address {} with zone value is not allowed", quoted(text)),
        Err(_) => format!("IP Address {} parse error during conversion from string: {}", quoted(text), explain(text)),
    };
    Err(Error::quoting("IP Address parse error during conversion from string", message))
}

/// The address may have bits beyond the prefix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Cidr {
    address: IpAddr,
    length: u32,
}

impl Cidr {
    fn parse(text: &str) -> Result<Self> {
        let reason = match Self::read(text) {
            Ok(network) if !is_mapped(network.address) => return Ok(network),
            Ok(_) => format!("IPv4-mapped IPv6 address {} is not allowed", quoted(text)),
            Err(reason) => format!("{CIDR_ERROR}: netip.ParsePrefix({}): {reason}", quoted(text)),
        };
        Err(Error::quoting(CIDR_ERROR, format!("{CIDR_ERROR}: {reason}")))
    }

    fn read(text: &str) -> Result<Self, String> {
        let (address, bits) = text.rsplit_once('/').ok_or("no '/'")?;
        let address: IpAddr = address.parse().map_err(|_| explain(address))?;
        let length = bits.parse().ok().filter(|_| bits == "0" || !bits.starts_with(['0', '+']));
        match length.ok_or_else(|| format!("bad bits after slash: {}", quoted(bits)))? {
            length if length > if address.is_ipv4() { 32 } else { 128 } => Err("prefix length out of range".to_owned()),
            length => Ok(Self { address, length }),
        }
    }

    fn masked(self) -> Self {
        let address = match self.address {
            IpAddr::V4(it) => (it & Ipv4Addr::from_bits(!u32::MAX.unbounded_shr(self.length))).into(),
            IpAddr::V6(it) => (it & Ipv6Addr::from_bits(!u128::MAX.unbounded_shr(self.length))).into(),
        };
        Self { address, ..self }
    }

    fn contains(self, address: IpAddr) -> bool {
        Self { address, ..self }.masked() == self.masked()
    }

    fn covers(self, other: Self) -> bool {
        self.length <= other.length && self.contains(other.address)
    }
}

impl fmt::Display for Cidr {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.address, self.length)
    }
}
