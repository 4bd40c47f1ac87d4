//! A whole file as text that can be changed without touching the rest of its bytes.

use std::ops::Range;

use encoding_rs::WINDOWS_1252;
use helve_core::{ToolError, code::INVALID_INPUT};

use super::{Binary, Decoder, Encoding, detect};
use crate::error;

/// A file's bytes beside the text that `read_file` shows for them: no BOM, and LF for CRLF.
///
/// Changes are found in the text and made in the bytes. The text is never encoded back as a whole,
/// so nothing depends on decoding being reversible.
#[derive(Debug)]
pub(crate) struct Document {
    bytes: Vec<u8>,
    text: String,
    encoding: Encoding,
    lossy: bool,
    legacy: bool,
}

/// One line of a [`Document`].
#[derive(Debug, Clone)]
pub(crate) struct Line<'a> {
    /// Without its ending.
    pub(crate) text: &'a str,
    /// `"\n"` or `"\r\n"`; empty for a last line that has none.
    pub(crate) ending: &'static str,
    /// Where the line is in the file, with its ending and without the BOM.
    pub(crate) bytes: Range<usize>,
}

/// A range of a [`Document`]'s text, and the text to put there.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Splice {
    pub(crate) range: Range<usize>,
    pub(crate) text: String,
}

/// New text that a file cannot hold.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Unencodable {
    /// A character that Windows-1252 lacks.
    Character(char),
    /// Anything after the stray last byte of a UTF-16 file, where it would be out of step.
    AfterHalfUnit,
}

impl Unencodable {
    pub(crate) fn error(self, path: &str) -> ToolError {
        let predicate = match self {
            Self::Character(character) => format!(
                "is not UTF-8, so new text is stored as Windows-1252, which has no U+{:04X}. Use \
                 an escape or another character, or convert the file to UTF-8 first.",
                u32::from(character)
            ),
            Self::AfterHalfUnit => {
                "is UTF-16 that ends in half a character. Replace its last U+FFFD too.".to_owned()
            }
        };
        error::about(INVALID_INPUT, path, &predicate)
    }
}

impl Document {
    pub(crate) fn new(bytes: Vec<u8>) -> Result<Self, Binary> {
        let encoding = detect(&bytes)?;
        let mut document = Self::decode(bytes, encoding);
        // One stray byte does not make a UTF-8 file a legacy one, nor the reverse.
        if document.lossy && encoding == Encoding::Utf8 {
            let (mut wide, mut stray) = (0, 0);
            for run in document.bytes.utf8_chunks() {
                wide += run.valid().bytes().filter(|byte| *byte >= 0xC0).count();
                stray += run.invalid().len();
            }
            document.legacy = stray > wide;
        }
        Ok(document)
    }

    fn decode(bytes: Vec<u8>, encoding: Encoding) -> Self {
        let (mut decoder, mut scratch) = (Decoder::new(encoding), Vec::new());
        let text = String::from_utf8_lossy(decoder.decode(&bytes, true, &mut scratch)).into_owned();
        Self { text, encoding, lossy: decoder.is_lossy(), legacy: false, bytes }
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub(crate) fn into_bytes(self) -> Vec<u8> {
        self.bytes
    }

    /// Whether any bytes are not valid in the encoding.
    pub(crate) fn is_lossy(&self) -> bool {
        self.lossy
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    pub(crate) fn encoding(&self) -> Encoding {
        self.encoding
    }

    /// Whether new text is stored as Windows-1252.
    pub(crate) fn is_legacy(&self) -> bool {
        self.legacy
    }

    /// The lines. The BOM and their bytes, in order, are the whole file.
    pub(crate) fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        let mut cursor = Cursor::new(self);
        self.text.split_inclusive('\n').map(move |line| {
            let text = line.strip_suffix('\n').unwrap_or(line);
            let (from, start) = (cursor.text, cursor.byte);
            let (body, end) = (cursor.seek(from + text.len()), cursor.seek(from + line.len()));
            let ending = match end - body {
                0 => "",
                length if length == self.unit() => "\n",
                _ => "\r\n",
            };
            Line { text, ending, bytes: start..end }
        })
    }

    /// Whether the text has CR but no LF, so that what looks like lines counts as one.
    pub(crate) fn is_cr_only(&self) -> bool {
        !self.text.contains('\n') && self.text.contains('\r')
    }

    /// The ending for new lines: LF, unless more lines end in CRLF.
    pub(crate) fn commonest_ending(&self) -> &'static str {
        if memchr::memchr(b'\r', &self.bytes).is_none() {
            return "\n";
        }
        let lead: isize = self.lines().map(|line| [0, -1, 1][line.ending.len()]).sum();
        if lead > 0 { "\r\n" } else { "\n" }
    }

    /// Appends `text` in the file's encoding, with its line endings as they are.
    pub(crate) fn encode(&self, text: &str, bytes: &mut Vec<u8>) -> Result<(), Unencodable> {
        match self.encoding {
            _ if text.is_empty() => {}
            Encoding::Utf16Le | Encoding::Utf16Be if bytes.len() % 2 == 1 => {
                return Err(Unencodable::AfterHalfUnit);
            }
            _ if self.legacy => {
                let (encoded, _, unmappable) = WINDOWS_1252.encode(text);
                let lacks = |c: &char| WINDOWS_1252.encode(c.encode_utf8(&mut [0; 4])).2;
                if unmappable && let Some(character) = text.chars().find(lacks) {
                    return Err(Unencodable::Character(character));
                }
                bytes.extend_from_slice(&encoded);
            }
            encoding => encoding.encode(text, bytes),
        }
        Ok(())
    }

    /// The document after `splices`, which are in order and do not overlap. Each LF in their text
    /// is stored as `ending`, and every byte outside them is copied.
    pub(crate) fn splice(
        &self,
        splices: impl IntoIterator<Item = Splice>,
        ending: &str,
    ) -> Result<Self, Unencodable> {
        let mut bytes = Vec::with_capacity(self.bytes.len());
        let (mut cursor, mut copied) = (Cursor::new(self), 0);
        for Splice { range, text } in splices {
            bytes.extend_from_slice(&self.bytes[copied..cursor.seek(range.start)]);
            self.encode(&text.replace('\n', ending), &mut bytes)?;
            copied = cursor.seek(range.end);
        }
        bytes.extend_from_slice(&self.bytes[copied..]);
        Ok(Self { legacy: self.legacy, ..Self::decode(bytes, self.encoding) })
    }

    /// How many bytes an ASCII character takes.
    fn unit(&self) -> usize {
        if self.encoding.is_utf16() { 2 } else { 1 }
    }
}

/// A place in both the text and the bytes. It only moves forward, so a whole pass is linear.
struct Cursor<'a> {
    document: &'a Document,
    text: usize,
    byte: usize,
}

impl<'a> Cursor<'a> {
    fn new(document: &'a Document) -> Self {
        Self { document, text: 0, byte: document.encoding.bom().len() }
    }

    /// Moves on to an offset in the text, and gives the offset in the bytes.
    fn seek(&mut self, offset: usize) -> usize {
        let Document { bytes, text, encoding, .. } = self.document;
        let passed = &text[self.text..offset];
        self.text = offset;
        if !encoding.is_utf16() && bytes[self.byte..].starts_with(passed.as_bytes()) {
            self.byte += passed.len();
            return self.byte;
        }
        for character in passed.chars() {
            let rest = &bytes[self.byte..];
            self.byte += match (encoding, character, rest) {
                (Encoding::Utf16Le, '\n', [b'\r', ..])
                | (Encoding::Utf16Be, '\n', [_, b'\r', ..]) => 4,
                (Encoding::Utf16Le | Encoding::Utf16Be, ..) => {
                    (2 * character.len_utf16()).min(rest.len())
                }
                (_, '\n', [b'\r', ..]) => 2,
                (_, '\0'..='\x7F', _) => 1,
                _ if rest.starts_with(character.encode_utf8(&mut [0; 4]).as_bytes()) => {
                    character.len_utf8()
                }
                _ => 1,
            };
        }
        // Half a surrogate pair and a stray byte after it decode to a single U+FFFD.
        if offset == text.len() {
            self.byte = bytes.len();
        }
        self.byte
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default()
        })]

        #[test]
        fn each_line_is_what_its_own_bytes_decode_to(
            pieces in prop::collection::vec(select(vec![
                &b"a"[..], b"\r", b"\n", b"\r\0", b"\n\0", b"\0\r", b"\0\n", b"\xC3", b"\x83",
                b"\xE2\x82", b"\xF0\x9F\x98\x80", b"\xD8", b"\xDC",
            ]), 0..20),
            encoding in select(&[
                Encoding::Utf8, Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be,
            ][..]),
        ) {
            let document = Document::decode([encoding.bom(), &pieces.concat()].concat(), encoding);
            let mut end = encoding.bom().len();
            for line in document.lines() {
                prop_assert_eq!(line.bytes.start, end);
                end = line.bytes.end;
                let own = [encoding.bom(), &document.bytes[line.bytes]].concat();
                let mut scratch = Vec::new();
                let decoded = Decoder::new(encoding).keep_cr(true).decode(&own, true, &mut scratch);
                prop_assert_eq!(String::from_utf8_lossy(decoded), [line.text, line.ending].concat());
            }
            prop_assert_eq!(end, document.bytes.len());
        }
    }
}
