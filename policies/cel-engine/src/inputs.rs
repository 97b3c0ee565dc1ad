//! The names that an expression can start from.

use usher_sdk::rule::CONTAINER_PREFIX;

use crate::reads::{NAMESPACE, PARAMS, REQUEST};

/// Something that the request gives to expressions.
#[derive(Clone, Copy, Eq, PartialEq)]
pub enum Input {
    Object,
    OldObject,
    Request,
    Namespace,
    Params,
    Authorizer,
    Exceptions,
    /// The value that a rule of a CRD is on.
    Own,
    OldOwn,
    PodSpec,
    Container,
    ContainerType,
}

impl Input {
    pub(crate) const COUNT: usize = Self::ContainerType as usize + 1;

    pub fn name(self) -> &'static str {
        self.name_and_origin().0
    }

    /// Where its fields start among the paths that are read.
    pub(crate) fn origin(self) -> Option<&'static str> {
        self.name_and_origin().1
    }

    fn name_and_origin(self) -> (&'static str, Option<&'static str>) {
        match self {
            Self::Object => ("object", Some("")),
            Self::OldObject => ("oldObject", Some("")),
            Self::Request => ("request", Some(REQUEST)),
            Self::Namespace => ("namespaceObject", Some(NAMESPACE)),
            Self::Params => ("params", Some(PARAMS)),
            Self::Authorizer => ("authorizer", None),
            Self::Exceptions => ("exceptions", None),
            Self::Own => ("self", None),
            Self::OldOwn => ("oldSelf", None),
            Self::PodSpec => ("podSpec", Some("template:/spec")),
            Self::Container => ("container", Some(CONTAINER_PREFIX)),
            Self::ContainerType => ("containerType", None),
        }
    }
}

/// A set of [`Input`]s.
#[derive(Clone, Copy, Default)]
pub struct Inputs(u16);

impl Inputs {
    pub fn has(self, input: Input) -> bool {
        self.0 & Self::from(input).0 != 0
    }

    pub fn include(&mut self, other: Self) {
        self.0 |= other.0;
    }

    /// Whether it has a value for each container.
    pub fn is_per_container(self) -> bool {
        self.has(Input::Container) || self.has(Input::ContainerType)
    }
}

impl From<Input> for Inputs {
    fn from(input: Input) -> Self {
        Self(1 << input as u16)
    }
}
