//! Picks the short fields out of a line that is too large, or too broken, to parse.

/// No more of a field than this is kept; an id is far shorter.
const FIELD_BYTES: usize = 512;

/// Scans JSON text, in pieces of any size and in constant memory, for the fields of its outermost
/// object.
///
/// A field comes as `"key":value`, without white space, and without any array or object that its
/// value is. Of a long one, the start comes, with no value that would parse as a string.
#[derive(Debug, Default)]
pub struct FieldScanner {
    depth: u64,
    in_string: bool,
    escaped: bool,
    field: Vec<u8>,
}

impl FieldScanner {
    /// Scans the next piece, and shows `seen` each field that ends in it.
    pub fn feed(&mut self, mut bytes: &[u8], mut seen: impl FnMut(&[u8])) {
        while let Some((&byte, rest)) = bytes.split_first() {
            bytes = rest;
            if self.in_string {
                self.in_string = self.escaped || byte != b'"';
                self.escaped = !self.escaped && byte == b'\\';
                self.keep(&[byte]);
                if self.in_string && !self.escaped {
                    let plain;
                    (plain, bytes) =
                        bytes.split_at(memchr::memchr2(b'"', b'\\', bytes).unwrap_or(bytes.len()));
                    self.keep(plain);
                }
                continue;
            }
            if self.depth == 1 && matches!(byte, b',' | b'}' | b']') {
                seen(&self.field);
                self.field.clear();
            }
            match byte {
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                b',' | b' ' | b'\t' | b'\r' | b'\n' => {}
                _ => {
                    self.in_string = byte == b'"';
                    self.keep(&[byte]);
                }
            }
        }
    }

    /// Whether all of a field was kept.
    pub fn is_whole(field: &[u8]) -> bool {
        field.len() < FIELD_BYTES
    }

    /// What there is so far of the field that has not ended.
    pub fn unfinished(&self) -> &[u8] {
        &self.field
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.depth == 1 {
            self.field.extend_from_slice(&bytes[..bytes.len().min(FIELD_BYTES - self.field.len())]);
        }
    }
}
