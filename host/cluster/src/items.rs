//! Cuts a list into its items as it arrives. A page of large Secrets is
//! hundreds of megabytes, so only one item is held at a time.

/// The depth inside the list's own object and one of its members.
const IN_MEMBER: usize = 2;

#[derive(Default)]
pub(crate) struct Items {
    /// The list so far, with `0` for each item.
    pub(crate) outline: Vec<u8>,
    item: Vec<u8>,
    nesting: Nesting,
    in_array: bool,
}

impl Items {
    /// Reads on to the end of the next item, or else takes all of `input`.
    pub(crate) fn next(&mut self, input: &mut &[u8]) -> Option<Vec<u8>> {
        while let Some((&byte, rest)) = input.split_first() {
            *input = rest;
            let was_in_item = self.is_in_item();
            let before = self.nesting.depth;
            self.nesting.step(byte);
            if (before, self.nesting.depth) == (IN_MEMBER - 1, IN_MEMBER) {
                self.in_array = byte == b'[';
            }
            match (was_in_item, self.is_in_item()) {
                (false, false) => self.outline.push(byte),
                (_, true) => self.item.push(byte),
                (true, false) => {
                    self.item.push(byte);
                    self.outline.push(b'0');
                    return Some(std::mem::take(&mut self.item));
                }
            }
        }
        None
    }

    fn is_in_item(&self) -> bool {
        self.in_array && self.nesting.depth > IN_MEMBER
    }
}

/// Counts the maps and lists that are open in JSON text, a byte at a time.
#[derive(Default)]
pub(crate) struct Nesting {
    pub(crate) depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    pub(crate) fn step(&mut self, byte: u8) {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            _ if self.in_string => {}
            b'{' | b'[' => self.depth += 1,
            b'}' | b']' => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn items_are_the_same_wherever_the_chunks_end() {
        let (one, two) = (r#"{"a":"}]\"\\","b":[{}]}"#, "{}");
        let list = format!(r#"{{"x":{{"y":{{}}}},"items":[{one},{two}],"z":"["}}"#);
        for size in 1..=list.len() {
            let (mut items, mut found) = (Items::default(), Vec::new());
            for mut chunk in list.as_bytes().chunks(size) {
                found.extend(std::iter::from_fn(|| items.next(&mut chunk)));
            }
            assert_eq!(found, [one.as_bytes(), two.as_bytes()]);
            assert_eq!(items.outline, br#"{"x":{"y":{}},"items":[0,0],"z":"["}"#);
        }
    }
}
