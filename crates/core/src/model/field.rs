//! How a record's fields are described, and the macro that makes kinds from descriptions.

use serde::{Deserialize, Serialize};

use super::{Fields, Id, Kind, Origin, Pin};

/// One field of a kind of record.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub doc: &'static str,
    pub mode: Mode,
    pub form: Form,
}

/// Who sets a field, and when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Required,
    Optional,
    /// Required, and never revised.
    Fixed,
    /// Optional, and never revised.
    Once,
    /// Set by Warrant alone.
    Kept,
}

/// What a field takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Text,
    Texts,
    Choice(&'static [&'static str]),
    Choices(&'static [&'static str]),
    Flag,
    /// A number from 0 to 1.
    Fraction,
    /// Given as a number of seconds or as text such as `5m`.
    Seconds,
    /// A shell command.
    Command,
    /// A CEL expression.
    Condition,
    /// The id of a record of one of these kinds, or of any kind if there are none.
    Link(Role, &'static [Kind]),
    Links(Role, &'static [Kind]),
    /// Paths in the workspace, which need not exist yet.
    Paths,
    /// Paths that exist, or URLs.
    Sources,
    /// Given as paths, and stored with the hash of each.
    Pins,
    /// A JSON object of any values.
    Values,
    /// Hashes and numbers of Warrant's own making.
    Data,
}

/// What a link means to the index.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    strum::VariantArray,
)]
pub enum Role {
    /// The record is filed under its target.
    Parent,
    /// The work waits for its target to finish.
    After,
    /// The claim falls with its target.
    Premise,
    /// The evidence comes from its target.
    Uses,
    /// The result replaces its target.
    Supersedes,
    /// The finding ends a failure or an obligation, or the intent's revision answers feedback.
    Resolves,
    /// The decision lapses if its target changes.
    Signs,
    /// It has no effect.
    Related,
    /// The feedback is grounded while its target stands.
    Grounds,
}

/// The parts of a field's value that the index needs.
pub(super) trait Part {
    fn ids(&self) -> &[Id] {
        &[]
    }
    fn pins(&self) -> &[Pin] {
        &[]
    }
    fn title(&self) -> Option<&str> {
        None
    }
}

impl Part for Id {
    fn ids(&self) -> &[Id] {
        std::slice::from_ref(self)
    }
}

impl Part for Vec<Id> {
    fn ids(&self) -> &[Id] {
        self
    }
}

impl Part for Vec<Pin> {
    fn pins(&self) -> &[Pin] {
        self
    }
}

impl<T: Part> Part for Option<T> {
    fn ids(&self) -> &[Id] {
        self.as_ref().map_or(&[], T::ids)
    }
}

impl Part for String {
    fn title(&self) -> Option<&str> {
        Some(self)
    }
}

impl Part for bool {}
impl Part for u32 {}
impl Part for u64 {}
impl Part for f64 {}
impl Part for Fields {}
impl Part for Origin {}
impl Part for Vec<String> {}

pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Defines every kind of record: its struct, its entry in [`Kind`] and [`Record`](super::Record),
/// and the table of fields that checks input and writes the reference.
macro_rules! records {
    ($(
        $(#[doc = $about:literal])+
        $kind:ident $name:literal $letter:literal {$(
            $(#[doc = $doc:literal])+
            $field:ident: $type:ty = $mode:ident $form:expr;
        )+}
    )+) => {
        $(
            $(#[doc = $about])+
            #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
            #[serde(default, deny_unknown_fields)]
            pub struct $kind {
                $(
                    $(#[doc = $doc])+
                    #[serde(skip_serializing_if = "is_default")]
                    pub $field: $type,
                )+
                /// Why it was retracted, if it was.
                #[serde(skip_serializing_if = "is_default")]
                pub retracted: Option<String>,
                /// Where it was imported from, if it was.
                #[serde(skip_serializing_if = "is_default")]
                pub origin: Option<Origin>,
            }

            impl From<$kind> for Record {
                fn from(record: $kind) -> Self {
                    Self::$kind(record)
                }
            }
        )+

        /// A kind of record.
        #[derive(
            Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
            strum::Display, strum::EnumString, strum::IntoStaticStr, strum::VariantArray,
            strum::VariantNames, schemars::JsonSchema,
        )]
        pub enum Kind {
            $(#[serde(rename = $name)] #[strum(serialize = $name)] $kind,)+
        }

        /// One version of a record of any kind.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(untagged)]
        pub enum Record {
            $($kind($kind),)+
        }

        impl Kind {
            pub fn doc(self) -> &'static str {
                match self {
                    $(Self::$kind => concat!($($about),+).trim_ascii(),)+
                }
            }

            pub fn fields(self) -> &'static [Field] {
                match self {
                    $(Self::$kind => const {&[$(Field {
                        name: stringify!($field),
                        doc: concat!($($doc),+).trim_ascii(),
                        mode: Mode::$mode,
                        form: $form,
                    },)+]},)+
                }
            }

            pub(crate) fn letter(self) -> char {
                match self {
                    $(Self::$kind => $letter,)+
                }
            }

            /// Reads the fields of a record of this kind.
            pub(crate) fn read<'de, D: serde::Deserializer<'de>>(
                self,
                fields: D,
            ) -> Result<Record, D::Error> {
                match self {
                    $(Self::$kind => $kind::deserialize(fields).map(Record::$kind),)+
                }
            }
        }

        impl Record {
            pub fn kind(&self) -> Kind {
                match self {
                    $(Self::$kind(_) => Kind::$kind,)+
                }
            }

            pub fn retracted(&self) -> Option<&str> {
                match self {
                    $(Self::$kind(record) => record.retracted.as_deref(),)+
                }
            }

            pub fn origin(&self) -> Option<&Origin> {
                match self {
                    $(Self::$kind(record) => record.origin.as_ref(),)+
                }
            }

            /// Returns the first of its texts, which says what it is.
            pub fn title(&self) -> &str {
                match self {
                    $(Self::$kind(record) => {
                        [$(record.$field.title()),+].into_iter().flatten().next().unwrap_or_default()
                    })+
                }
            }

            /// Returns every record that this one refers to.
            pub fn links(&self) -> Vec<(Role, Id)> {
                let mut links = Vec::new();
                match self {
                    $(Self::$kind(record) => {$(
                        if let Form::Link(role, _) | Form::Links(role, _) = $form {
                            links.extend(record.$field.ids().iter().map(|id| (role, id.clone())));
                        }
                    )+})+
                }
                links
            }

            /// Returns every file that this record pins.
            pub fn pins(&self) -> Vec<&Pin> {
                match self {
                    $(Self::$kind(record) => {
                        [$(record.$field.pins()),+].into_iter().flatten().collect()
                    })+
                }
            }
        }
    };
}

pub(super) use records;
