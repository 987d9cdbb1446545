//! The decoded text of one file, and the line and column of any byte in it.

use super::diagnostic::{Diagnostic, SyntaxError};
use encoding_rs::{Encoding, UTF_8};
use std::fmt;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;

/// Twice a large cluster's dump. It also keeps every offset within the 32 bits of a tape.
pub(super) const MAX_FILE_BYTES: u64 = 1 << 30;

/// Bytes between two known positions. No look-up reads further, however long the lines are.
const STRIDE: usize = 512;

pub struct Source {
    /// The path as the user would write it, or `<stdin>`.
    pub name: String,
    pub text: String,
    positions: Vec<Position>,
}

/// Both count from 1; the column counts characters.
#[derive(Debug, Clone, Copy)]
pub(super) struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    const START: Self = Self { line: 1, column: 1 };

    fn after(self, bytes: &[u8]) -> Self {
        let characters = |bytes: &[u8]| bytes.iter().filter(|&&byte| byte & 0xC0 != 0x80).count();
        match memchr::memrchr(b'\n', bytes) {
            Some(last) => Self {
                line: self.line + memchr::memchr_iter(b'\n', bytes).count(),
                column: 1 + characters(&bytes[last + 1..]),
            },
            None => Self { column: self.column + characters(bytes), ..self },
        }
    }
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        let text = text.into();
        let mut positions = vec![Position::START];
        positions.extend(text.as_bytes().chunks_exact(STRIDE).scan(Position::START, |position, bytes| {
            *position = position.after(bytes);
            Some(*position)
        }));
        Arc::new(Self { name: name.into(), text, positions })
    }

    /// Bytes are UTF-8, unless a byte order mark says UTF-16.
    pub(super) fn decode(name: &str, mut bytes: Vec<u8>) -> Result<Arc<Self>, Diagnostic> {
        let (encoding, mark_length) = Encoding::for_bom(&bytes).unwrap_or((UTF_8, 0));
        bytes.drain(..mark_length);
        let malformed = |line| Diagnostic {
            line,
            ..Diagnostic::in_file(name, format!("the text is not valid {}; save the file as UTF-8", encoding.name()))
        };
        let text = if encoding == UTF_8 {
            String::from_utf8(bytes).map_err(|error| {
                malformed(Some(Position::START.after(&error.as_bytes()[..error.utf8_error().valid_up_to()]).line))
            })?
        } else {
            encoding.decode_without_bom_handling_and_without_replacement(&bytes).ok_or_else(|| malformed(None))?.into()
        };
        Ok(Self::new(name, text))
    }

    pub(super) fn position(&self, offset: usize) -> Position {
        let offset = offset.min(self.text.len());
        self.positions[offset / STRIDE].after(&self.text.as_bytes()[offset - offset % STRIDE..offset])
    }

    pub(super) fn diagnostic(&self, error: SyntaxError) -> Diagnostic {
        Diagnostic { file: self.name.clone(), line: Some(self.position(error.at).line), message: error.message }
    }
}

/// Leaves out the text, which may hold Secrets.
impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Source").field("name", &self.name).finish_non_exhaustive()
    }
}

/// Reads a file, a pipe or, for `-`, standard input.
pub fn read_source(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    read_source_as(path, path)
}

pub fn read_source_as(path: &Path, name: &Path) -> Result<Arc<Source>, Diagnostic> {
    let (name, bytes) = if is_stdin(path) {
        ("<stdin>".into(), read_limited(io::stdin().lock(), 0))
    } else {
        (name.to_string_lossy(), File::open(path).and_then(|file| read_limited(&file, file.metadata()?.len())))
    };
    Source::decode(&name, bytes.map_err(|error| unreadable(&name, &error))?)
}

pub(super) fn is_stdin(path: &Path) -> bool {
    path.as_os_str() == "-"
}

pub fn unreadable(name: impl fmt::Display, error: &io::Error) -> Diagnostic {
    Diagnostic::in_file(name, format!("cannot be read: {}", error.to_string().to_lowercase()))
}

/// Reads to the end. A pipe, whose size is unknown, has an `expected` size of zero.
pub(super) fn read_limited(reader: impl Read, expected: u64) -> io::Result<Vec<u8>> {
    if expected <= MAX_FILE_BYTES {
        let mut bytes = Vec::with_capacity(expected as usize);
        if reader.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 <= MAX_FILE_BYTES {
            return Ok(bytes);
        }
    }
    let message = format!("it is over the limit of {MAX_FILE_BYTES} bytes; split it into several files");
    Err(io::Error::new(io::ErrorKind::FileTooLarge, message))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_count_lines_and_characters_across_strides() {
        let text = format!("{}\n\n{}x\r\ny", "é".repeat(700), "😀".repeat(300));
        let source = Source::new("a", text.clone());
        for (offset, _) in text.char_indices() {
            let lines: Vec<&str> = text[..offset].split('\n').collect();
            let Position { line, column } = source.position(offset);
            assert_eq!((line, column), (lines.len(), lines[lines.len() - 1].chars().count() + 1));
        }
    }

    #[test]
    fn a_byte_order_mark_chooses_the_encoding_and_malformed_bytes_are_refused() {
        let decoded = |bytes: &[u8]| Source::decode("a", bytes.to_vec()).map(|source| source.text.clone());
        for bytes in [&b"\xEF\xBB\xBF\xC3\xA9"[..], b"\xFF\xFE\xE9\x00", b"\xFE\xFF\x00\xE9"] {
            assert_eq!(decoded(bytes).unwrap(), "é");
        }
        assert_eq!(decoded(b"a\nb\xE9\n").unwrap_err().line, Some(2));
        assert!(decoded(b"\xFF\xFE\x00\xD8").unwrap_err().message.contains("UTF-16LE"));
    }
}
