//! Finds the id of a request that cannot be parsed, so that its sender is not left waiting.

use helve_io::lines::FieldScanner;

use super::Id;

/// Scans a message, in pieces of any size and in constant memory, for the `id` member of its outermost object.
///
/// The id may come after megabytes of arguments, as the TypeScript SDK writes it, and the arguments may hold an `id`
/// of their own, so neither end of the text is enough.
#[derive(Debug, Default)]
pub(crate) struct IdScanner {
    members: FieldScanner,
    id: Option<Id>,
    /// A response's id is one of ours, and must not be answered.
    is_response: bool,
}

impl IdScanner {
    pub(crate) fn of(message: &[u8]) -> Self {
        let mut scanner = Self::default();
        scanner.feed(message);
        scanner
    }

    pub(crate) fn feed(&mut self, bytes: &[u8]) {
        self.members.feed(bytes, |member| {
            if let Some(value) = member.strip_prefix(b"\"id\":") {
                self.id = serde_json::from_slice(value)
                    .ok()
                    .and_then(Id::new)
                    .filter(|_| FieldScanner::is_whole(member));
            }
            self.is_response |= is_reply(member);
        });
    }

    /// The id, if a whole one was seen: `"id":12` at the end of a cut-off message may have been 123.
    pub(crate) fn id(self) -> Option<Id> {
        self.id.filter(|_| !self.is_response)
    }

    /// The id, as soon as the message is known to be a response.
    pub(crate) fn answered_id(&self) -> Option<&Id> {
        self.id.as_ref().filter(|_| self.is_response || is_reply(self.members.unfinished()))
    }
}

fn is_reply(member: &[u8]) -> bool {
    member.starts_with(b"\"result\":") || member.starts_with(b"\"error\":")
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
                let mut scanner = IdScanner::default();
                message.chunks(size).for_each(|piece| scanner.feed(piece));
                assert_eq!(
                    scanner.id().as_ref().map(Id::as_json),
                    *expected,
                    "{}",
                    message.escape_ascii()
                );
            }
        }
    }
}
