//! Decoding, a chunk at a time, to UTF-8 with LF line endings.

use encoding_rs::{CoderResult, UTF_8};

use super::Encoding;

/// Drops the BOM, turns CRLF into LF, and gives U+FFFD for what is not valid in the encoding.
pub(crate) struct Decoder {
    codec: encoding_rs::Decoder,
    /// Whether all so far was valid UTF-8 that went past `codec`, which therefore holds nothing.
    bypassed: bool,
    bom_left: usize,
    keep_cr: bool,
    /// The last chunk ended in a CR, which is held back in case LF follows.
    held_cr: bool,
    lossy: bool,
    breaks: Breaks,
}

/// What the text so far has that could be taken for the end of a line.
#[derive(Clone, Copy, PartialEq)]
enum Breaks {
    None,
    OnlyCr,
    Lf,
}

impl Decoder {
    pub(crate) fn new(encoding: Encoding) -> Self {
        Self {
            codec: encoding.codec().new_decoder_without_bom_handling(),
            bypassed: encoding.codec() == UTF_8,
            bom_left: encoding.bom().len(),
            keep_cr: false,
            held_cr: false,
            lossy: false,
            breaks: Breaks::None,
        }
    }

    /// Leaves CRLF as it is.
    pub(crate) fn keep_cr(mut self, yes: bool) -> Self {
        self.keep_cr = yes;
        self
    }

    /// Whether anything so far was not valid in the encoding.
    pub(crate) fn is_lossy(&self) -> bool {
        self.lossy
    }

    /// Whether the text so far has CR but no LF, so that what looks like lines counts as one.
    pub(crate) fn is_cr_only(&self) -> bool {
        self.breaks == Breaks::OnlyCr
    }

    /// Decodes the next chunk. The text is a part of `chunk` itself when nothing has to change,
    /// and is otherwise built in `scratch`.
    pub(crate) fn decode<'a>(
        &mut self,
        chunk: &'a [u8],
        last: bool,
        scratch: &'a mut Vec<u8>,
    ) -> &'a [u8] {
        let text = self.convert(chunk, last, scratch);
        if self.breaks == Breaks::Lf || memchr::memchr(b'\n', text).is_some() {
            self.breaks = Breaks::Lf;
        } else if memchr::memchr(b'\r', text).is_some() {
            self.breaks = Breaks::OnlyCr;
        }
        text
    }

    /// Decodes a whole file, without a second copy of its text.
    pub(crate) fn decode_all(&mut self, bytes: &[u8]) -> String {
        let mut text = Vec::new();
        let length = self.decode(bytes, true, &mut text).len();
        if text.is_empty() {
            text.extend_from_slice(&bytes[bytes.len() - length..]);
        }
        String::from_utf8(text)
            .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned())
    }

    fn convert<'a>(&mut self, chunk: &'a [u8], last: bool, scratch: &'a mut Vec<u8>) -> &'a [u8] {
        let bom = self.bom_left.min(chunk.len());
        self.bom_left -= bom;
        let chunk = &chunk[bom..];
        scratch.clear();
        self.bypassed =
            self.bypassed && encoding_rs::Encoding::utf8_valid_up_to(chunk) == chunk.len();
        let plain = self.bypassed;
        if plain && !self.held_cr && (self.keep_cr || memchr::memchr(b'\r', chunk).is_none()) {
            return chunk;
        }
        if std::mem::take(&mut self.held_cr) {
            scratch.push(b'\r');
        }
        if plain {
            scratch.extend_from_slice(chunk);
        } else {
            self.push_decoded(chunk, last, scratch);
        }
        if !self.keep_cr {
            self.held_cr = !last && scratch.pop_if(|byte| *byte == b'\r').is_some();
            drop_cr_before_lf(scratch);
        }
        scratch
    }

    /// Goes by steps, since room for the worst case would be three times a whole file.
    fn push_decoded(&mut self, mut bytes: &[u8], last: bool, text: &mut Vec<u8>) {
        let mut step = [0; 8192];
        text.reserve(2 * bytes.len());
        loop {
            let (result, read, written, replaced) =
                self.codec.decode_to_utf8(bytes, &mut step, last);
            text.extend_from_slice(&step[..written]);
            self.lossy |= replaced;
            bytes = &bytes[read..];
            if result == CoderResult::InputEmpty {
                return;
            }
        }
    }
}

fn drop_cr_before_lf(text: &mut Vec<u8>) {
    let crlf = memchr::memmem::Finder::new(b"\r\n");
    let (mut read, mut written) = (0, 0);
    while read < text.len() {
        let end = crlf.find(&text[read..]).map_or(text.len(), |at| read + at);
        text.copy_within(read..end, written);
        written += end - read;
        read = end + 1;
    }
    text.truncate(written);
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    fn decode(encoding: Encoding, bytes: &[u8], size: usize) -> (String, bool) {
        let (mut decoder, mut scratch, mut text) = (Decoder::new(encoding), Vec::new(), Vec::new());
        for chunk in [encoding.bom(), bytes].concat().chunks(size) {
            text.extend_from_slice(decoder.decode(chunk, false, &mut scratch));
        }
        text.extend_from_slice(decoder.decode(&[], true, &mut scratch));
        (String::from_utf8(text).unwrap(), decoder.is_lossy())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn valid_text_loses_only_its_bom_and_the_cr_of_crlf(text in "[a\r\né€😀]{0,30}", size in 1..9usize) {
            let units = || text.encode_utf16();
            for (encoding, bytes) in [
                (Encoding::Utf8, text.clone().into_bytes()),
                (Encoding::Utf8Bom, text.clone().into_bytes()),
                (Encoding::Utf16Le, units().flat_map(u16::to_le_bytes).collect()),
                (Encoding::Utf16Be, units().flat_map(u16::to_be_bytes).collect()),
            ] {
                prop_assert_eq!(decode(encoding, &bytes, size), (text.replace("\r\n", "\n"), false));
            }
        }

        #[test]
        fn chunk_size_never_changes_the_text(
            bytes in prop::collection::vec(select(&b"a\r\n\xC3\xA9\xE2\x82\xF0\x9F\xD8\xDC"[..]), 0..30),
            encoding in select(vec![
                Encoding::Utf8, Encoding::Utf16Le, Encoding::Legacy(encoding_rs::SHIFT_JIS),
            ]),
            size in 1..9usize,
        ) {
            prop_assert_eq!(decode(encoding, &bytes, size), decode(encoding, &bytes, 100));
        }
    }
}
