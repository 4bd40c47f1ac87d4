//! Finds the id of a request that cannot be parsed, so that its sender is not left waiting.

use super::message::Id;

/// No more of a member than this is kept; an id is far shorter.
const MEMBER_BYTES: usize = 512;

/// Scans a message, in pieces of any size and in constant memory, for the `id` member of its outermost object.
///
/// The id may come after megabytes of arguments, as the TypeScript SDK writes it, and the arguments may hold an `id`
/// of their own, so neither end of the text is enough.
#[derive(Debug, Default)]
pub(crate) struct Salvage {
    depth: u64,
    in_string: bool,
    escaped: bool,
    /// The start of the outermost object's current member.
    member: Vec<u8>,
    id: Option<Id>,
    /// A response's id is one of ours, and must not be answered.
    is_response: bool,
}

impl Salvage {
    pub(super) fn id_in(message: &[u8]) -> Option<Id> {
        let mut salvage = Self::default();
        salvage.feed(message);
        salvage.id()
    }

    pub(crate) fn feed(&mut self, mut bytes: &[u8]) {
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
            match byte {
                b'"' => {
                    self.in_string = true;
                    self.keep(&[byte]);
                }
                b'{' | b'[' => self.depth += 1,
                b'}' | b']' => {
                    if self.depth == 1 {
                        self.end_member();
                    }
                    self.depth = self.depth.saturating_sub(1);
                }
                b',' if self.depth == 1 => self.end_member(),
                b' ' | b'\t' | b'\r' | b'\n' => {}
                _ => self.keep(&[byte]),
            }
        }
    }

    /// The id, if a whole one was seen: `"id":12` at the end of a cut-off message may have been 123.
    pub(super) fn id(self) -> Option<Id> {
        self.id.filter(|_| !self.is_response)
    }

    /// The id as JSON, as soon as the message is known to be a response.
    #[cfg(feature = "client")]
    pub(crate) fn response_id(&self) -> Option<&str> {
        self.id.as_ref().filter(|_| self.is_response || self.is_at_reply()).map(Id::as_json)
    }

    fn is_at_reply(&self) -> bool {
        self.member.starts_with(b"\"result\":") || self.member.starts_with(b"\"error\":")
    }

    fn keep(&mut self, bytes: &[u8]) {
        if self.depth == 1 {
            self.member
                .extend_from_slice(&bytes[..bytes.len().min(MEMBER_BYTES - self.member.len())]);
        }
    }

    fn end_member(&mut self) {
        if let Some(value) = self.member.strip_prefix(b"\"id\":") {
            self.id = serde_json::from_slice(value)
                .ok()
                .and_then(Id::new)
                .filter(|_| self.member.len() < MEMBER_BYTES);
        }
        self.is_response |= self.is_at_reply();
        self.member.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_outermost_id_is_found_wherever_the_pieces_break() {
        let cases: &[(&[u8], Option<&str>)] = &[
            (br#"{"id":7,"method":oops"#, Some("7")),
            (br#"{"params":{"id":1,"a":["}",{"id":2}]}, "id" : "a b"}"#, Some(r#""a b""#)),
            (br#"{"a":"\\","b":"\",\"id\":1,","id":3}"#, Some("3")),
            (b"{\"a\":\"\xFF\",\"id\":-4}", Some("-4")),
            (br#"{"params":{"id":1}}"#, None),
            (br#"{"id":12"#, None),
            (br#"{"id":{"id":1}}"#, None),
            (br#"[{"id":1}]"#, None),
            (br#"{"id":1,"result":{"a":oops}}"#, None),
            (b"}}]]", None),
        ];
        for (message, expected) in cases {
            for size in 1..=message.len() {
                let mut salvage = Salvage::default();
                message.chunks(size).for_each(|piece| salvage.feed(piece));
                assert_eq!(
                    salvage.id().as_ref().map(Id::as_json),
                    *expected,
                    "{}",
                    message.escape_ascii()
                );
            }
        }
    }
}
