//! Which parts of its input a program can depend on. It is run on what its values may be, in place of the values.

use std::rc::Rc;

use usher_expressions::reads::{INVENTORY, Origins, Reads};
use usher_sdk::pointer;
use usher_sdk::rule::PRESENCE;

use crate::Value;
use crate::program::{Branch, Expr, Group, Iteration, Kind, Pattern, Program, Step};
use crate::syntax::Collection;

/// How many expressions are followed before it gives up.
const BUDGET: usize = 200_000;
const MOST_CONSTANTS: usize = 256;

/// What a value may be.
#[derive(Clone, Default)]
pub struct Shape {
    constants: Vec<Value>,
    /// Something that no more of the objects could change.
    is_computed: bool,
    /// What is at one of these paths.
    paths: Vec<String>,
    /// An array or an object that the program made, with these members. Their keys may be unknown.
    members: Vec<(Option<Value>, Rc<Shape>)>,
    /// A set that the program made, of these.
    sets: Vec<Rc<Shape>>,
}

impl Shape {
    pub fn constant(value: Value) -> Self {
        Self {
            constants: vec![value],
            ..Self::default()
        }
    }

    pub fn at(path: &str) -> Self {
        Self {
            paths: vec![path.to_owned()],
            ..Self::default()
        }
    }

    /// An object with these members.
    pub fn object<'a>(members: impl IntoIterator<Item = (&'a str, Self)>) -> Self {
        let members = members
            .into_iter()
            .map(|(key, it)| (Some(key.into()), it.into()));
        Self {
            members: members.collect(),
            ..Self::default()
        }
    }

    fn computed() -> Self {
        Self {
            is_computed: true,
            ..Self::default()
        }
    }

    fn set_of(member: Self) -> Self {
        Self {
            sets: vec![member.into()],
            ..Self::default()
        }
    }

    fn list_of(member: Self) -> Self {
        Self {
            members: vec![(None, member.into())],
            ..Self::default()
        }
    }

    /// Either this or the other.
    pub fn or(mut self, other: &Self) -> Self {
        fn add<T: Clone>(own: &mut Vec<T>, more: &[T], is_same: impl Fn(&T, &T) -> bool) {
            for item in more {
                if !own.iter().any(|it| is_same(it, item)) {
                    own.push(item.clone());
                }
            }
        }
        add(&mut self.constants, &other.constants, PartialEq::eq);
        add(&mut self.paths, &other.paths, PartialEq::eq);
        add(&mut self.members, &other.members, |a, b| {
            a.0 == b.0 && Rc::ptr_eq(&a.1, &b.1)
        });
        add(&mut self.sets, &other.sets, Rc::ptr_eq);
        self.is_computed |= other.is_computed || self.constants.len() > MOST_CONSTANTS;
        self.constants.truncate(MOST_CONSTANTS);
        self
    }

    /// All that it may be, if that is known.
    fn known(&self) -> Option<&[Value]> {
        let is_known = !self.is_computed
            && self.paths.is_empty()
            && self.members.is_empty()
            && self.sets.is_empty();
        is_known.then_some(&self.constants)
    }

    fn is_known_scalar(&self) -> bool {
        self.known()
            .is_some_and(|all| all.iter().all(Value::is_scalar))
    }

    /// What is under a key, or under any.
    fn child(&self, key: Option<&Value>) -> Self {
        let segment = key
            .and_then(Value::as_str)
            .filter(|it| *it != PRESENCE)
            .unwrap_or("*");
        let paths = self
            .paths
            .iter()
            .map(|it| pointer::join(it, segment))
            .collect();
        let mut child = Self {
            paths,
            is_computed: self.is_computed,
            ..Self::default()
        };
        for (own, value) in self.constants.iter().flat_map(Value::entries) {
            if key.is_none_or(|key| *key == own) {
                child = child.or(&Self::constant(value.clone()));
            }
        }
        let members = self
            .members
            .iter()
            .filter(|(own, _)| own.is_none() || key.is_none() || own.as_ref() == key);
        members
            .map(|it| &it.1)
            .chain(&self.sets)
            .fold(child, |all, it| all.or(it))
    }

    /// Any of its keys.
    fn key(&self) -> Self {
        let own = self
            .constants
            .iter()
            .flat_map(Value::entries)
            .map(|it| Some(it.0));
        let keys = own.chain(self.members.iter().map(|it| it.0.clone()));
        let start = Self {
            is_computed: self.is_computed || !self.paths.is_empty(),
            ..Self::default()
        };
        let all = keys.fold(start, |all, it| {
            all.or(&it.map_or_else(Self::computed, Self::constant))
        });
        self.sets.iter().fold(all, |all, it| all.or(it))
    }
}

struct Analysis<'a> {
    groups: &'a [Group],
    input: &'a Shape,
    documents: Vec<Option<Shape>>,
    reads: Reads,
    budget: usize,
    /// In an array's comprehension, where it matters how often and in which order a body holds.
    is_ordered: bool,
    /// Set if nothing is assumed of the input, so that `with` cannot mislead it.
    follows_with: bool,
}

impl Program {
    /// What it reads of an input of this shape. If that cannot be told, it is all of it.
    pub fn reads(&self, input: &Shape) -> Reads {
        if let Some(reads) = self.analyse(input, false) {
            return reads;
        }
        // What it reads of the inventory may still be told, whatever the input is.
        let mut reads = self.analyse(&Shape::computed(), true).unwrap_or_else(|| {
            let mut reads = Reads::default();
            if self.uses_inventory {
                reads.consume(Origins::at(INVENTORY));
            }
            reads
        });
        let mut whole = self.analysis(input, false);
        whole.consume(input);
        reads.include(&whole.reads);
        reads
    }

    fn analysis<'a>(&'a self, input: &'a Shape, follows_with: bool) -> Analysis<'a> {
        Analysis {
            groups: &self.groups,
            input,
            documents: vec![None; self.groups.len()],
            reads: Reads::default(),
            budget: BUDGET,
            is_ordered: false,
            follows_with,
        }
    }

    /// None if it gives up.
    fn analyse(&self, input: &Shape, follows_with: bool) -> Option<Reads> {
        let mut analysis = self.analysis(input, follows_with);
        let result = analysis.rule(self.entry, &[]);
        analysis.consume(&result);
        (analysis.budget > 0).then_some(analysis.reads)
    }
}

impl Analysis<'_> {
    fn spends(&mut self) -> bool {
        self.budget = self.budget.saturating_sub(1);
        self.budget > 0
    }

    /// Anything inside it may matter.
    fn consume(&mut self, shape: &Shape) {
        if self.spends() {
            shape
                .paths
                .iter()
                .for_each(|it| self.reads.consume(Origins::at(it)));
            shape.members.iter().for_each(|it| self.consume(&it.1));
            self.consume_sets(shape);
        }
    }

    /// Members of a set that differ only in what is not sent would become one.
    fn consume_sets(&mut self, shape: &Shape) {
        shape.sets.iter().for_each(|it| self.consume(it));
    }

    /// Its presence, type and scalar value matter.
    fn reach(&mut self, shape: Shape) -> Shape {
        shape
            .paths
            .iter()
            .for_each(|it| self.reads.test(Origins::at(it)));
        shape
    }

    fn index(&mut self, collection: &Shape, key: &Shape) -> Shape {
        self.consume(key);
        if !key.is_known_scalar() {
            self.consume_sets(collection);
        }
        let child = match key.known() {
            Some(keys) => keys.iter().fold(Shape::default(), |all, it| {
                all.or(&collection.child(Some(it)))
            }),
            None => collection.child(None),
        };
        self.reach(child)
    }

    fn compare(&mut self, one: &Shape, other: &Shape) {
        if !one.is_known_scalar() && !other.is_known_scalar() {
            self.consume(one);
            self.consume(other);
        }
        // A member of `data` must count as read, since a Secret's are blanked.
        for (compared, with) in [(one, other), (other, one)] {
            // A default that `object.get` has just been given only tells whether the key is there.
            let is_value = |it: &Value| {
                it.as_str()
                    .is_some_and(|text| text.is_empty() || !compared.constants.contains(it))
            };
            if with.constants.iter().any(is_value) {
                for path in compared
                    .paths
                    .iter()
                    .filter(|it| it.matches('/').count() == 2)
                {
                    self.reads.consume(Origins::at(path));
                }
            }
        }
    }

    fn rule(&mut self, at: usize, arguments: &[Shape]) -> Shape {
        if let Some(known) = &self.documents[at] {
            return known.clone();
        }
        let (group, was_ordered) = (&self.groups[at], std::mem::take(&mut self.is_ordered));
        let mut shape = (group.default.iter())
            .fold(Shape::default(), |_, it| self.branch(it, arguments, false));
        for definition in &group.definitions {
            for branch in &definition.branches {
                let own = self.branch(branch, arguments, definition.is_member);
                // Two values conflict if they differ anywhere.
                let may_be_several = group.definitions.len() > 1
                    || branch.body.iter().any(|it| matches!(it, Step::Each(_)));
                if may_be_several && !definition.is_member {
                    self.consume(&own);
                }
                shape = shape.or(&own);
            }
        }
        self.is_ordered = was_ordered;
        if !matches!(group.kind, Kind::Function(_)) {
            self.documents[at] = Some(shape.clone());
        }
        shape
    }

    fn branch(&mut self, branch: &Branch, arguments: &[Shape], is_member: bool) -> Shape {
        let mut frame = arguments.to_vec();
        frame.resize(branch.slots, Shape::default());
        self.steps(&branch.body, &mut frame);
        self.head(&branch.head, is_member, &mut frame)
    }

    /// The document that some keys and then a value make.
    fn head(&mut self, head: &[Expr], is_member: bool, frame: &mut [Shape]) -> Shape {
        let mut shapes = self.shapes(head, frame);
        let value = shapes.pop().unwrap_or_default();
        shapes.iter().for_each(|key| self.consume(key));
        shapes.iter().fold(
            if is_member {
                Shape::set_of(value)
            } else {
                value
            },
            |it, _| Shape::list_of(it),
        )
    }

    fn steps(&mut self, steps: &[Step], frame: &mut [Shape]) {
        for step in steps {
            match step {
                Step::Test(expr) => drop(self.shape(expr, frame)),
                Step::Match(pattern, expr) => {
                    let shape = self.shape(expr, frame);
                    self.bind(pattern, shape, frame);
                }
                Step::Each(iteration) => self.iterate(iteration, frame),
                Step::Every(iteration, body) => {
                    self.iterate(iteration, frame);
                    self.steps(body, frame);
                }
                Step::Not(steps) => self.steps(steps, frame),
                Step::With(replacements, steps) if self.follows_with => {
                    for replacement in replacements {
                        let value = self.shape(&replacement.value, frame);
                        self.consume(&value);
                    }
                    self.steps(steps, frame);
                }
                Step::With(..) => self.budget = 0,
            }
        }
    }

    fn iterate(&mut self, iteration: &Iteration, frame: &mut [Shape]) {
        let collection = self.shape(&iteration.collection, frame);
        if self.is_ordered {
            self.consume_sets(&collection);
        }
        let value = self.reach(collection.child(None));
        self.bind(&iteration.key, collection.key(), frame);
        self.bind(&iteration.value, value, frame);
    }

    fn bind(&mut self, pattern: &Pattern, shape: Shape, frame: &mut [Shape]) {
        match pattern {
            Pattern::Bind(slot) => frame[*slot] = shape,
            Pattern::Equals(expr) => {
                let other = self.shape(expr, frame);
                self.compare(&shape, &other);
            }
            Pattern::Array(items) => {
                for (at, item) in items.iter().enumerate() {
                    let child = self.reach(shape.child(Some(&at.into())));
                    self.bind(item, child, frame);
                }
            }
            Pattern::Object(members) => {
                self.reach(shape.child(None));
                for (key, member) in members {
                    let key = self.shape(key, frame);
                    let child = self.index(&shape, &key);
                    self.bind(member, child, frame);
                }
            }
        }
    }

    fn shapes(&mut self, exprs: &[Expr], frame: &mut [Shape]) -> Vec<Shape> {
        exprs.iter().map(|it| self.shape(it, frame)).collect()
    }

    fn shape(&mut self, expr: &Expr, frame: &mut [Shape]) -> Shape {
        match expr {
            _ if !self.spends() => Shape::computed(),
            Expr::Constant(value) => Shape::constant(value.clone()),
            Expr::Undefined | Expr::Now => Shape::computed(),
            Expr::Variable(slot) => frame[*slot].clone(),
            Expr::Input => self.input.clone(),
            Expr::Inventory(_) => Shape::at(INVENTORY),
            Expr::Index(collection, key) => {
                let (collection, key) = (self.shape(collection, frame), self.shape(key, frame));
                self.index(&collection, &key)
            }
            Expr::Rule(group, arguments) => {
                let arguments = self.shapes(arguments, frame);
                self.rule(*group, &arguments)
            }
            Expr::Package(members) => {
                let members = members
                    .iter()
                    .map(|(key, it)| (Some(key.clone()), self.shape(it, frame).into()));
                Shape {
                    members: members.collect(),
                    ..Shape::default()
                }
            }
            Expr::Builtin(builtin, arguments) => {
                let arguments = self.shapes(arguments, frame);
                self.builtin(builtin.name, &arguments)
            }
            Expr::Collection(kind, exprs) => {
                let shapes = self.shapes(exprs, frame);
                self.collection(*kind, shapes)
            }
            Expr::Comprehension(kind, head, body) => {
                let was_ordered =
                    std::mem::replace(&mut self.is_ordered, *kind == Collection::Array);
                self.steps(body, frame);
                self.is_ordered = was_ordered;
                let shape = self.head(head, *kind == Collection::Set, frame);
                if *kind == Collection::Object {
                    self.consume(&shape);
                }
                if *kind == Collection::Array {
                    Shape::list_of(shape)
                } else {
                    shape
                }
            }
        }
    }

    fn collection(&mut self, kind: Collection, shapes: Vec<Shape>) -> Shape {
        let members = match kind {
            Collection::Set => {
                return Shape {
                    sets: shapes.into_iter().map(Rc::new).collect(),
                    ..Shape::default()
                };
            }
            Collection::Array => shapes
                .into_iter()
                .enumerate()
                .map(|(at, it)| (Some(at.into()), it.into()))
                .collect(),
            Collection::Object => Vec::from_iter(shapes.chunks(2).map(|member| {
                self.consume(&member[0]);
                let key = member[0]
                    .known()
                    .filter(|it| it.len() == 1)
                    .map(|it| it[0].clone());
                (key, member[1].clone().into())
            })),
        };
        Shape {
            members,
            ..Shape::default()
        }
    }

    fn builtin(&mut self, name: &str, arguments: &[Shape]) -> Shape {
        match (name, arguments) {
            ("equal" | "neq", [one, other]) => self.compare(one, other),
            ("count" | "object.keys", [collection]) => {
                self.consume_sets(collection);
                self.reach(collection.child(None));
            }
            ("internal.member_2", [item, collection]) => {
                let child = self.reach(collection.child(None));
                self.compare(item, &child);
            }
            ("array.concat", [one, other]) => {
                return Shape::list_of(self.reach(one.child(None).or(&other.child(None))));
            }
            ("or", [one, other]) => return one.clone().or(other),
            ("object.get", [object, key, default]) => return self.get(object, key).or(default),
            _ if name.starts_with("is_") || name == "type_name" => {}
            _ => arguments.iter().for_each(|it| self.consume(it)),
        }
        Shape::computed()
    }

    /// The key of `object.get` may be a path.
    fn get(&mut self, object: &Shape, key: &Shape) -> Shape {
        let is_written_path = !key.members.is_empty()
            && key.constants.is_empty()
            && key.paths.is_empty()
            && !key.is_computed
            && (key.members.iter().enumerate()).all(|(at, it)| it.0 == Some((at as i64).into()));
        if is_written_path {
            return (key.members.iter()).fold(object.clone(), |it, (_, key)| self.index(&it, key));
        }
        let Some(keys) = key.known() else {
            self.consume(key);
            self.consume(object);
            return Shape::computed();
        };
        keys.iter().fold(Shape::default(), |all, key| {
            let path = if let Value::Array(path) = key {
                &path[..]
            } else {
                std::slice::from_ref(key)
            };
            all.or(&path.iter().fold(object.clone(), |it, key| {
                self.index(&it, &Shape::constant(key.clone()))
            }))
        })
    }
}
