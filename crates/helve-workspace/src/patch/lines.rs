//! A text's lines by number. It keeps nothing for each line, since that would be many times the size
//! of a file of short ones.

/// The most text that is passed over to reach a line.
const STRIDE: usize = 128;

pub(super) struct Lines<'a> {
    text: &'a str,
    /// The number and the offset of a line every so often, from the first.
    marks: Vec<(usize, usize)>,
    count: usize,
}

impl<'a> Lines<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let (mut marks, mut count, mut marked) = (vec![(0, 0)], 0, 0);
        for end in memchr::memchr_iter(b'\n', text.as_bytes()) {
            count += 1;
            if end + 1 - marked > STRIDE {
                marked = end + 1;
                marks.push((count, marked));
            }
        }
        Self { text, marks, count: count + usize::from(!text.is_empty() && !text.ends_with('\n')) }
    }

    pub(super) fn len(&self) -> usize {
        self.count
    }

    /// The lines from index `at` on, without their endings.
    pub(super) fn from(&self, at: usize) -> impl Iterator<Item = &'a str> + use<'a> {
        let (number, offset) = self.marks[self.marks.partition_point(|mark| mark.0 <= at) - 1];
        self.text[offset..].split_terminator('\n').skip(at - number)
    }
}
