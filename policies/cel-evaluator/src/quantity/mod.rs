//! Kubernetes' quantities, such as `500m` and `1.5Gi`.

mod parse;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;

const DECIMAL_SUFFIXES: [&str; 10] = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"];
const BINARY_SUFFIXES: [&str; 7] = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
/// Nothing is finer than a billionth.
const NANO: i64 = -9;
/// What `i128` holds. Digits beyond these round the number up.
const MAX_DIGITS: usize = 38;

#[derive(Debug, Clone, Copy, PartialEq)]
enum Notation {
    Decimal,
    Binary,
    Exponent,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Origin {
    /// A text that Kubernetes takes as canonical.
    KeptText,
    Sum,
    Other,
}

/// It displays in canonical form, and compares by value.
#[derive(Debug, Clone, Copy)]
pub struct Quantity {
    digits: i128,
    /// Of ten.
    exponent: i64,
    notation: Notation,
    /// Kubernetes holds it in 64 bits. Only then can it be an integer.
    is_small: bool,
    origin: Origin,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum QuantityError {
    Format,
    Number,
    Suffix,
}

impl fmt::Display for QuantityError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Format => {
                "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
            }
            Self::Number => "unable to parse numeric part of quantity",
            Self::Suffix => "unable to parse quantity's suffix",
        })
    }
}

impl std::error::Error for QuantityError {}

impl Quantity {
    /// What Kubernetes writes for this quantity, which was parsed from `given`. It keeps some texts, such as `+1.500`.
    pub fn canonical(self, given: &str) -> Cow<'_, str> {
        if self.origin == Origin::KeptText { given.into() } else { self.to_string().into() }
    }

    pub fn is_zero(self) -> bool {
        self.digits == 0
    }

    pub fn as_f64(self) -> f64 {
        // Kubernetes holds a large one in billionths, and its rounding shows in the last digit.
        let billionths = self.digits_at(NANO).filter(|_| !self.is_small);
        let (digits, exponent) = billionths.map_or((self.digits, self.exponent), |digits| (digits, NANO));
        digits as f64 * format!("1e{exponent}").parse().unwrap_or(f64::NAN)
    }

    /// As Kubernetes does to the values of a list of resources.
    pub fn round_up_to_milli(self) -> Self {
        let rounded = self.round_up_to(-3);
        Self { origin: if rounded == self { self.origin } else { Origin::Other }, ..rounded }
    }

    pub(crate) fn from_integer(number: i64) -> Self {
        Self { digits: number.into(), exponent: 0, notation: Notation::Exponent, is_small: true, origin: Origin::Other }
    }

    /// As in Kubernetes, `1000m` is not one.
    pub(crate) fn as_integer(self) -> Option<i64> {
        self.digits_at(0).filter(|_| self.is_small && self.exponent >= 0)?.try_into().ok()
    }

    pub(crate) fn is_sum(self) -> bool {
        self.origin == Origin::Sum
    }

    pub(crate) fn sign(self) -> i64 {
        self.digits.signum() as i64
    }

    pub(crate) fn negated(self) -> Self {
        Self { digits: -self.digits, origin: Origin::Other, ..self }
    }

    /// `None` if the sum has too many digits.
    pub fn checked_add(self, other: Self) -> Option<Self> {
        let is_small = self.is_small && other.is_small;
        if self.is_zero() || other.is_zero() {
            return Some(Self { is_small, origin: Origin::Sum, ..if other.is_zero() { self } else { other } });
        }
        let exponent = self.exponent.min(other.exponent);
        let (left, right) = (self.digits_at(exponent)?, other.digits_at(exponent)?);
        let digits = left.checked_add(right).filter(|digits| *digits != i128::MIN)?;
        let is_small = is_small && [left, right, digits].into_iter().all(|it| i64::try_from(it).is_ok());
        Some(Self { digits, exponent, is_small, origin: Origin::Sum, ..self })
    }

    /// With a lower exponent, if that fits.
    fn digits_at(self, exponent: i64) -> Option<i128> {
        if self.is_zero() {
            return Some(0);
        }
        self.digits.checked_mul(10_i128.checked_pow((self.exponent - exponent).try_into().ok()?)?)
    }

    /// Away from zero.
    fn round_up_to(self, exponent: i64) -> Self {
        if self.exponent >= exponent {
            return self;
        }
        let divisor = u32::try_from(exponent - self.exponent).ok().and_then(|places| 10_u128.checked_pow(places));
        let size = self.digits.unsigned_abs().div_ceil(divisor.unwrap_or(u128::MAX));
        Self { digits: size as i128 * self.digits.signum(), exponent, ..self }
    }
}

impl Ord for Quantity {
    fn cmp(&self, other: &Self) -> Ordering {
        let exponent = self.exponent.min(other.exponent);
        match (self.digits_at(exponent), other.digits_at(exponent)) {
            (Some(left), Some(right)) => left.cmp(&right),
            (None, _) => self.digits.cmp(&0),
            (_, None) => 0.cmp(&other.digits),
        }
    }
}

impl PartialOrd for Quantity {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Quantity {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Quantity {}

impl fmt::Display for Quantity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_zero() {
            return f.write_str("0");
        }
        let whole = self.round_up_to(0);
        let bytes =
            whole.digits_at(0).filter(|it| self.notation == Notation::Binary && whole == *self && it.abs() >= 1024);
        if let Some(bytes) = bytes {
            let power = (bytes.trailing_zeros() as usize / 10).min(BINARY_SUFFIXES.len() - 1);
            return write!(f, "{}{}", bytes >> (10 * power), BINARY_SUFFIXES[power]);
        }
        let text = self.digits.to_string();
        let digits = text.trim_end_matches('0');
        let exponent = self.exponent + (text.len() - digits.len()) as i64;
        let zeros = exponent.rem_euclid(3);
        write!(f, "{digits}{}", &"00"[..zeros as usize])?;
        match exponent - zeros {
            0 => Ok(()),
            exponent if self.notation == Notation::Exponent => write!(f, "e{exponent}"),
            // Beyond the last suffix Kubernetes writes none.
            exponent => f.write_str(DECIMAL_SUFFIXES.get(((exponent - NANO) / 3) as usize).unwrap_or(&"")),
        }
    }
}
