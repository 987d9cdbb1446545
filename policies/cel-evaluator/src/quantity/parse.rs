//! Reads a quantity, and notes how Kubernetes would hold it.

use super::{BINARY_SUFFIXES, DECIMAL_SUFFIXES, MAX_DIGITS, NANO, Notation, Origin, Quantity, QuantityError};

impl Quantity {
    pub fn parse(text: &str) -> Result<Self, QuantityError> {
        if text.is_empty() {
            return Err(QuantityError::Format);
        }
        let (written, rest) = split_digits(text.strip_prefix(['+', '-']).unwrap_or(text));
        let (fraction, suffix) = rest.strip_prefix('.').map_or(("", rest), split_digits);
        let (notation, power) = read_suffix(suffix)?;
        let whole = Some(written.trim_start_matches('0')).filter(|whole| !whole.is_empty()).unwrap_or("0");
        let is_binary = notation == Notation::Binary;
        let exponent = if is_binary { 0 } else { power } - fraction.len() as i64;
        let is_small = match is_binary {
            true => fraction.is_empty() && whole.len() as i64 + 3 * power <= 14,
            false => whole.len() + fraction.len() <= 18 && exponent >= NANO,
        };
        if !is_small && written.is_empty() && fraction.is_empty() {
            return Err(QuantityError::Number);
        }
        // A power of 1024 may add 19 digits.
        let (digits, dropped) = read_digits(whole, fraction, if is_binary { MAX_DIGITS - 19 } else { MAX_DIGITS });
        let keeps_text = is_small
            && if is_binary { digits % 8 != 0 } else { exponent % 3 == 0 && digits % 1000 != 0 && whole != "0" };
        let origin = if keeps_text { Origin::KeptText } else { Origin::Other };
        let digits = if is_binary { digits << (10 * power) } else { digits };
        let mut size = Self { digits, exponent: exponent + dropped, notation, is_small, origin }.round_up_to(NANO);
        if is_binary && size > Self::from_integer(i64::MAX) {
            size = Self { digits: i64::MAX.into(), exponent: 0, ..size };
        }
        Ok(if text.starts_with('-') { Self { digits: -size.digits, ..size } } else { size })
    }
}

fn split_digits(text: &str) -> (&str, &str) {
    text.split_at(text.bytes().take_while(u8::is_ascii_digit).count())
}

/// With the power of ten, or of 1024.
fn read_suffix(suffix: &str) -> Result<(Notation, i64), QuantityError> {
    if let Some(at) = DECIMAL_SUFFIXES.iter().position(|known| *known == suffix) {
        return Ok((Notation::Decimal, NANO + 3 * at as i64));
    }
    if let Some(at) = BINARY_SUFFIXES.iter().position(|known| *known == suffix) {
        return Ok((Notation::Binary, at as i64));
    }
    let number = suffix.trim_start_matches(|letter| "eEinumkKMGTP".contains(letter));
    if !split_digits(number.strip_prefix(['+', '-']).unwrap_or(number)).1.is_empty() {
        return Err(QuantityError::Format);
    }
    let exponent = suffix.strip_prefix(['e', 'E']).and_then(|number| number.parse::<i64>().ok());
    exponent.map(|exponent| (Notation::Exponent, (exponent as i32).into())).ok_or(QuantityError::Suffix)
}

/// The first `limit` significant digits, rounded up, and how many follow them.
fn read_digits(whole: &str, fraction: &str, limit: usize) -> (i128, i64) {
    let mut digits = whole.bytes().chain(fraction.bytes()).skip_while(|digit| *digit == b'0');
    let number = digits.by_ref().take(limit).fold(0, |number, digit| number * 10 + i128::from(digit - b'0'));
    let (dropped, is_inexact) = digits.fold((0, false), |(count, any), digit| (count + 1, any || digit != b'0'));
    (number + i128::from(is_inexact), dropped)
}
