//! What Kubernetes charges for a call.

use crate::Value;
use crate::error::Result;
use crate::eval::Meter;

/// Most are a tenth of some size, rounded up.
#[derive(Clone, Copy)]
pub(super) enum Cost {
    Unit,
    /// The function charges for itself.
    Own,
    /// One, although it reads its text.
    Flat,
    /// Of the first argument.
    Text,
    TextTwice,
    /// [`Self::Text`], although it reads only as much as the second argument has.
    Affix,
    /// Of one argument times that of the other.
    Product,
    /// Of the smaller argument.
    Equality,
    /// The rest apply only if the types left one overload, and are otherwise 1.
    Order,
    Concatenation,
    Transcoding,
    /// The whole size of a list.
    Membership,
}

pub(super) fn tenth(size: usize) -> u64 {
    // Kubernetes multiplies by 0.1 in floating point, which makes 30 cost 3 or 4 as the rounding falls.
    if size <= 10 { u64::from(size > 0) } else { (size as f64 * 0.1).ceil() as u64 }
}

pub(super) fn size(value: Value) -> usize {
    match value {
        Value::Optional(Some(inner)) => inner.size().unwrap_or(1),
        _ => value.size().unwrap_or(1),
    }
}

impl Cost {
    #[inline]
    pub fn charge(self, meter: &mut Meter, args: &[Value], is_resolved: bool) -> Result<()> {
        let arg = |at: usize| args.get(at).copied().unwrap_or(Value::Null);
        let (first, second) = (arg(0), arg(1));
        let (a, b) = (first.text_len(), second.text_len());
        let is_text = matches!(first, Value::String(_) | Value::Bytes(_));
        let smaller = || {
            tenth(if a > 0 && b > 0 { size(if a < b { first } else { second }) } else { size(first).min(size(second)) })
        };
        let (cost, bytes) = match self {
            Self::Unit => (1, 0),
            Self::Own => (0, a + b),
            Self::Flat => (1, a + b),
            Self::Text => (tenth(size(first)), a + b),
            Self::TextTwice => (tenth(2 * size(first)), a + b),
            Self::Affix => (tenth(size(first)), a / 16 + b),
            Self::Product => (tenth(size(first)) * tenth(size(second)), a + b),
            Self::Equality => (smaller(), (a + b) / 16),
            Self::Order => (if is_resolved && is_text { smaller() } else { 1 }, a.min(b)),
            Self::Concatenation if is_resolved && is_text => (tenth(size(first) + size(second)), 0),
            Self::Concatenation => (1, 0),
            Self::Transcoding => (if is_resolved && is_text { tenth(size(first)) } else { 1 }, a),
            Self::Membership => {
                (if let (true, Value::List(items)) = (is_resolved, second) { items.len() as u64 } else { 1 }, 0)
            }
        };
        meter.charge(cost)?;
        meter.scan(16 + bytes)
    }
}

/// For the functions that go through a whole list or text.
pub(super) fn charge_traversal(meter: &mut Meter, value: Value) -> Result<()> {
    fn traversal(value: Value) -> u64 {
        match value {
            Value::String(_) | Value::Bytes(_) => value.text_len() as u64 / 10,
            Value::List(items) => items.iter().copied().map(traversal).sum(),
            Value::Map(map) => map.entries().iter().map(|(key, value)| traversal(*key) + traversal(*value)).sum(),
            _ => 1,
        }
    }
    meter.admit(value)?;
    meter.charge(traversal(value))
}
