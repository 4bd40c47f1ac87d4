//! Telling text from binary, and one encoding from another.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use helve_core::ToolError;

use crate::{code, error};

/// How much of each end of a file decides whether it is binary.
pub(crate) const PROBE_BYTES: usize = 8000;

/// What a file's first bytes declare.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Encoding {
    /// No BOM: UTF-8, in which any byte that is not valid is a legacy one.
    Utf8,
    Utf8Bom,
    Utf16Le,
    Utf16Be,
}

impl Encoding {
    pub(crate) fn bom(self) -> &'static [u8] {
        match self {
            Self::Utf8 => b"",
            Self::Utf8Bom => b"\xEF\xBB\xBF",
            Self::Utf16Le => b"\xFF\xFE",
            Self::Utf16Be => b"\xFE\xFF",
        }
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Utf8 | Self::Utf8Bom => "utf-8",
            Self::Utf16Le => "utf-16le",
            Self::Utf16Be => "utf-16be",
        }
    }

    pub(crate) fn is_utf16(self) -> bool {
        matches!(self, Self::Utf16Le | Self::Utf16Be)
    }

    /// Appends `text`, with no BOM.
    pub(crate) fn encode(self, text: &str, bytes: &mut Vec<u8>) {
        match self {
            Self::Utf8 | Self::Utf8Bom => bytes.extend_from_slice(text.as_bytes()),
            Self::Utf16Le => bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes)),
            Self::Utf16Be => bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes)),
        }
    }

    /// What a reader must be told of a file that did not decode cleanly.
    pub(crate) fn lossy_note(self) -> &'static str {
        if self.is_utf16() {
            "[... not valid UTF-16; lossy display, with U+FFFD for what is broken ...]"
        } else {
            "[... not valid UTF-8; lossy display, with other bytes read as Windows-1252 ...]"
        }
    }
}

/// A file that cannot be read as text.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Binary {
    /// An image that models can view, with its media type.
    Image(&'static str),
    /// Probably text, in the encoding named, which is not decoded.
    Undecoded(&'static str),
    Other,
}

impl Binary {
    pub(crate) fn error(self, path: &str) -> ToolError {
        match self {
            Self::Undecoded(encoding) => {
                let predicate = format!("looks like {encoding}. Convert it to UTF-8 first.");
                error::about(code::IS_BINARY, path, &predicate).with_detail("encoding", encoding)
            }
            _ => error::about(code::IS_BINARY, path, "is a binary file, not text."),
        }
    }

    fn of(head: &[u8]) -> Self {
        // In UTF-16, Latin text has a NUL in every other byte.
        let alternates = |nul: usize| {
            let units = head.as_chunks::<2>().0.iter().take(64);
            let latin = units.clone().filter(|unit| unit[nul] == 0 && unit[1 - nul] >= b'\t');
            units.len() >= 2 && latin.count() * 4 >= units.len() * 3
        };
        match head {
            [0x89, b'P', b'N', b'G', b'\r', b'\n', 0x1A, b'\n', ..] => Self::Image("image/png"),
            [0xFF, 0xD8, 0xFF, ..] => Self::Image("image/jpeg"),
            [b'G', b'I', b'F', b'8', b'7' | b'9', b'a', ..] => Self::Image("image/gif"),
            [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => {
                Self::Image("image/webp")
            }
            [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Self::Undecoded("UTF-32"),
            [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Self::Other,
            _ if alternates(0) || alternates(1) => Self::Undecoded("UTF-16 without a BOM"),
            _ => Self::Other,
        }
    }
}

/// The encoding of a whole file's bytes, unless there is a NUL near either end.
pub(crate) fn detect(bytes: &[u8]) -> Result<Encoding, Binary> {
    let head = &bytes[..bytes.len().min(PROBE_BYTES)];
    let tail = &bytes[bytes.len().saturating_sub(PROBE_BYTES).max(head.len())..];
    let encoding = [Encoding::Utf8Bom, Encoding::Utf16Le, Encoding::Utf16Be]
        .into_iter()
        .find(|encoding| head.starts_with(encoding.bom()))
        .unwrap_or(Encoding::Utf8);
    let has_nul = if encoding.is_utf16() {
        let tail = &tail[((bytes.len() - tail.len()) % 2).min(tail.len())..];
        [head, tail].iter().any(|end| end.as_chunks().0.contains(&[0, 0]))
    } else {
        [head, tail].iter().any(|end| memchr::memchr(0, end).is_some())
    };
    if has_nul { Err(Binary::of(head)) } else { Ok(encoding) }
}

/// [`detect`] for an open file of `size` bytes, reading only its ends. It leaves the file rewound.
pub(crate) fn detect_file(mut file: &File, size: u64) -> io::Result<Result<Encoding, Binary>> {
    let probe = PROBE_BYTES as u64;
    let mut ends = Vec::with_capacity(2 * PROBE_BYTES + 1);
    file.rewind()?;
    file.take(probe).read_to_end(&mut ends)?;
    if size > probe {
        // Leaving out an even number of bytes keeps UTF-16's units aligned.
        file.seek(SeekFrom::Start((size - probe).max(probe) & !1))?;
        file.take(probe + 1).read_to_end(&mut ends)?;
    }
    file.rewind()?;
    Ok(detect(&ends))
}
