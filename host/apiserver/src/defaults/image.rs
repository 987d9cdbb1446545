//! The default `imagePullPolicy`.

use regex_lite::Regex;
use std::sync::LazyLock;

/// Whether an image's tag is `latest`, written or implied. A name that is not valid has no tag.
pub fn is_latest(image: &str) -> bool {
    let (tagged, digest) = image.split_once('@').map_or((image, None), |(tagged, digest)| (tagged, Some(digest)));
    match tagged.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')) {
        Some((name, tag)) => tag == "latest" && digest.is_none_or(is_digest) && is_name(name),
        // 64 hex digits alone would be an image's ID.
        None => digest.is_none() && !is_hex(tagged, 64) && is_name(tagged),
    }
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}

fn is_digest(digest: &str) -> bool {
    let mut algorithms = [("sha256:", 64), ("sha384:", 96), ("sha512:", 128)].into_iter();
    algorithms.any(|(prefix, length)| digest.strip_prefix(prefix).is_some_and(|hex| is_hex(hex, length)))
}

fn is_name(name: &str) -> bool {
    static NAME: LazyLock<Option<Regex>> = LazyLock::new(|| {
        let (label, part) = ("[[:alnum:]]+(?:-+[[:alnum:]]+)*", r"[a-z0-9]+(?:(?:[._]|__|-+)[a-z0-9]+)*");
        let host = format!(r"(?:{label}(?:\.{label})*|\[[[:xdigit:]:]+\])(?::[0-9]+)?");
        Regex::new(&format!("^(?:{host}/)?{part}(?:/{part})*$")).ok()
    });
    name.len() <= 255 && NAME.as_ref().is_some_and(|pattern| pattern.is_match(name))
}
