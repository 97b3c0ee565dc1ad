//! JSON parsed into one flat array, so that reading a request costs a policy
//! one pass and almost no allocation.

mod parse;

use std::cell::RefCell;
use std::ops::Range;

use usher_contract::{pointer, same_key};

pub(crate) use self::parse::NotJson;

/// A string's place in the text or, past the text's end, in the unescaped strings.
#[derive(Clone, Copy, Default)]
pub(crate) struct Span {
    start: u32,
    len: u32,
}

#[derive(Clone, Copy)]
pub(crate) enum Token {
    Null,
    Bool(bool),
    Int(i64),
    /// Only for integers beyond `i64`.
    Large(u64),
    Float(f64),
    String(Span),
    Array,
    Object,
}

/// A value. Its descendants follow it, up to `end`.
#[derive(Clone, Copy)]
struct Slot {
    token: Token,
    /// The key in an object. In an array, `start` is the index.
    key: Span,
    parent: u32,
    end: u32,
}

/// Places that were asked for and hold nothing, kept so that they have a path.
#[derive(Default)]
struct Absent {
    keys: String,
    places: Vec<(u32, Span)>,
}

/// Values are known by id: first the slots, then the absent places.
pub(crate) struct Document {
    text: String,
    unescaped: String,
    slots: Vec<Slot>,
    absent: RefCell<Absent>,
}

impl Document {
    pub const ROOT: u32 = 0;

    pub fn parse(text: String) -> Result<Self, NotJson> {
        let (slots, unescaped) = parse::parse(&text)?;
        Ok(Self {
            text,
            unescaped,
            slots,
            absent: RefCell::default(),
        })
    }

    #[inline]
    pub fn token(&self, id: u32) -> Token {
        let slot = self.slots.get(id as usize);
        slot.map_or(Token::Null, |slot| slot.token)
    }

    pub fn string(&self, span: Span) -> &str {
        let (text, range) = self.locate(span);
        &text[range]
    }

    #[inline(always)]
    fn locate(&self, span: Span) -> (&str, Range<usize>) {
        let (start, len) = (span.start as usize, span.len as usize);
        match start.checked_sub(self.text.len()) {
            None => (&self.text, start..start + len),
            Some(start) => (&self.unescaped, start..start + len),
        }
    }

    /// The key of a member of an object.
    pub fn key(&self, id: u32) -> &str {
        self.string(self.slots[id as usize].key)
    }

    /// The members of an object or the items of an array.
    pub fn children(&self, id: u32) -> impl Iterator<Item = u32> + Clone {
        let end = self.slots.get(id as usize).map_or(0, |slot| slot.end);
        let inside = move |child: u32| (child < end).then_some(child);
        std::iter::successors(inside(id + 1), move |child| {
            inside(self.slots[*child as usize].end)
        })
    }

    /// The member with this key, or an absent place of that name.
    pub fn member(&self, id: u32, key: &str) -> u32 {
        (self.find_member(id, key)).unwrap_or_else(|| self.absent_place(id, key))
    }

    pub fn find_member(&self, id: u32, key: &str) -> Option<u32> {
        let Token::Object = self.token(id) else {
            return None;
        };
        self.children(id).find(|&child| {
            let span = self.slots[child as usize].key;
            span.len as usize == key.len() && {
                let (text, range) = self.locate(span);
                same_key(&text.as_bytes()[range], key.as_bytes())
            }
        })
    }

    pub fn absent_place(&self, parent: u32, key: &str) -> u32 {
        let mut absent = self.absent.borrow_mut();
        let span = Span {
            start: absent.keys.len() as u32,
            len: key.len() as u32,
        };
        absent.keys.push_str(key);
        absent.places.push((parent, span));
        (self.slots.len() + absent.places.len() - 1) as u32
    }

    /// The JSON Pointer from one value down to another.
    pub fn path(&self, root: u32, id: u32) -> String {
        if id == root || id == Self::ROOT {
            return String::new();
        }
        let below = |parent, segment: &str| {
            let mut path = self.path(root, parent);
            pointer::push(&mut path, segment);
            path
        };
        match self.slots.get(id as usize) {
            Some(slot) => match self.token(slot.parent) {
                Token::Array => below(slot.parent, &slot.key.start.to_string()),
                _ => below(slot.parent, self.string(slot.key)),
            },
            None => {
                let absent = self.absent.borrow();
                let (parent, key) = absent.places[id as usize - self.slots.len()];
                below(
                    parent,
                    &absent.keys[key.start as usize..][..key.len as usize],
                )
            }
        }
    }
}
