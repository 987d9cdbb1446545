//! Cuts the items out of a list as its bytes arrive, so that a page is never held whole.

use bytes::Bytes;

/// The members of a list are at depth 1, and the elements of `items` at depth 2.
const ITEM_DEPTH: usize = 2;

#[derive(Debug, Default)]
pub struct Splitter {
    depth: usize,
    in_string: bool,
    escaped: bool,
    in_array: bool,
    item: Vec<u8>,
    /// The list with empty `items`.
    pub envelope: Vec<u8>,
}

impl Splitter {
    /// Returns the items that this chunk completes.
    pub fn feed(&mut self, chunk: &[u8]) -> Vec<Bytes> {
        let (mut items, mut from, mut at) = (Vec::new(), 0, 0);
        while let Some(&byte) = chunk.get(at) {
            at += 1;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'\\' => self.escaped = true,
                b'"' => self.in_string = !self.in_string,
                _ if self.in_string => at += memchr::memchr2(b'"', b'\\', &chunk[at..]).unwrap_or(chunk.len() - at),
                b'{' | b'[' => {
                    if self.depth == ITEM_DEPTH - 1 && byte == b'[' {
                        self.keep(&chunk[from..at]);
                        (self.in_array, from) = (true, at);
                    } else if self.depth == ITEM_DEPTH && self.in_array {
                        from = at - 1;
                    }
                    self.depth += 1;
                }
                b'}' | b']' => {
                    self.depth = self.depth.saturating_sub(1);
                    if self.in_array && self.depth == ITEM_DEPTH {
                        self.item.extend_from_slice(&chunk[from..at]);
                        items.push(std::mem::take(&mut self.item).into());
                    } else if self.in_array && self.depth < ITEM_DEPTH {
                        (self.in_array, from) = (false, at - 1);
                    }
                }
                _ => {}
            }
        }
        self.keep(&chunk[from..]);
        items
    }

    fn keep(&mut self, bytes: &[u8]) {
        if !self.in_array {
            self.envelope.extend_from_slice(bytes);
        } else if self.depth > ITEM_DEPTH {
            self.item.extend_from_slice(bytes);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Splitter;

    #[test]
    fn finds_the_same_items_wherever_the_chunks_end() {
        let deep = format!(r#"{{"a":{}{}}}"#, "[".repeat(300), "]".repeat(300));
        let items = [r#"{"a":"}]\"\\","b":[{"c":"é\\\"{"}]}"#, "{}", &deep];
        let list = format!(r#"{{"kind":"[L\"","items":[ {} ],"metadata":{{"x":{{"y":[1]}}}}}}"#, items.join(",\n"));
        for size in 1..=list.len() {
            let mut splitter = Splitter::default();
            let found: Vec<_> = list.as_bytes().chunks(size).flat_map(|chunk| splitter.feed(chunk)).collect();
            assert_eq!(found, items, "in chunks of {size}");
            assert_eq!(splitter.envelope, br#"{"kind":"[L\"","items":[],"metadata":{"x":{"y":[1]}}}"#);
        }
    }
}
