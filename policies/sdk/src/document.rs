//! JSON parsed into one flat array, so that reading a request costs a policy
//! one pass and almost no allocation.

use std::cell::RefCell;
use std::fmt;

use serde::de::{DeserializeSeed, MapAccess, SeqAccess, Visitor};
use usher_contract::pointer;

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

    pub fn parse(text: String) -> Result<Self, serde_json::Error> {
        let mut builder = Builder {
            text: &text,
            unescaped: String::new(),
            slots: Vec::with_capacity((text.len() / 16).min(4096) + 1),
        };
        let root = Seed {
            builder: &mut builder,
            key: Span::default(),
            parent: Self::ROOT,
        };
        root.deserialize(&mut serde_json::Deserializer::from_str(&text))?;
        let Builder {
            unescaped, slots, ..
        } = builder;
        Ok(Self {
            text,
            unescaped,
            slots,
            absent: RefCell::default(),
        })
    }

    pub fn token(&self, id: u32) -> Token {
        let slot = self.slots.get(id as usize);
        slot.map_or(Token::Null, |slot| slot.token)
    }

    pub fn string(&self, span: Span) -> &str {
        let (start, len) = (span.start as usize, span.len as usize);
        match start.checked_sub(self.text.len()) {
            None => &self.text[start..start + len],
            Some(start) => &self.unescaped[start..start + len],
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
            span.len as usize == key.len() && self.string(span) == key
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

struct Builder<'t> {
    text: &'t str,
    unescaped: String,
    slots: Vec<Slot>,
}

impl Builder<'_> {
    fn span(&mut self, string: &str) -> Span {
        let offset = (string.as_ptr() as usize).wrapping_sub(self.text.as_ptr() as usize);
        let start = if offset < self.text.len() {
            offset
        } else {
            self.unescaped.push_str(string);
            self.text.len() + self.unescaped.len() - string.len()
        };
        Span {
            start: start as u32,
            len: string.len() as u32,
        }
    }
}

/// Reads one value into the builder.
struct Seed<'b, 't> {
    builder: &'b mut Builder<'t>,
    key: Span,
    parent: u32,
}

impl Seed<'_, '_> {
    fn push(&mut self, token: Token) -> u32 {
        let id = self.builder.slots.len() as u32;
        self.builder.slots.push(Slot {
            token,
            key: self.key,
            parent: self.parent,
            end: id + 1,
        });
        id
    }

    fn scalar<E>(mut self, token: Token) -> Result<(), E> {
        self.push(token);
        Ok(())
    }

    fn close<E>(self, id: u32) -> Result<(), E> {
        self.builder.slots[id as usize].end = self.builder.slots.len() as u32;
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Seed<'_, '_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Seed<'_, '_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<(), E> {
        self.scalar(Token::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<(), E> {
        self.scalar(Token::Bool(value))
    }

    fn visit_i64<E>(self, value: i64) -> Result<(), E> {
        self.scalar(Token::Int(value))
    }

    fn visit_u64<E>(self, value: u64) -> Result<(), E> {
        self.scalar(i64::try_from(value).map_or(Token::Large(value), Token::Int))
    }

    fn visit_f64<E>(self, value: f64) -> Result<(), E> {
        self.scalar(Token::Float(value))
    }

    fn visit_str<E>(self, value: &str) -> Result<(), E> {
        let span = self.builder.span(value);
        self.scalar(Token::String(span))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        let parent = self.push(Token::Array);
        for start in 0.. {
            let item = Seed {
                builder: self.builder,
                key: Span { start, len: 0 },
                parent,
            };
            if items.next_element_seed(item)?.is_none() {
                break;
            }
        }
        self.close(parent)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut members: A) -> Result<(), A::Error> {
        let parent = self.push(Token::Object);
        while let Some(key) = members.next_key_seed(KeySeed(self.builder))? {
            members.next_value_seed(Seed {
                builder: self.builder,
                key,
                parent,
            })?;
        }
        self.close(parent)
    }
}

struct KeySeed<'b, 't>(&'b mut Builder<'t>);

impl<'de> DeserializeSeed<'de> for KeySeed<'_, '_> {
    type Value = Span;

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<Span, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeySeed<'_, '_> {
    type Value = Span;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a key")
    }

    fn visit_str<E>(self, key: &str) -> Result<Span, E> {
        Ok(self.0.span(key))
    }
}
