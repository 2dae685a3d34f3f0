//! The words in which an intent is declared, and what is said about it.

use std::marker::PhantomData;

use serde::{Deserialize, Serialize};
use strum::VariantArray;

use super::field::Part;
use super::{Intent, Standing, choices, hash64};

choices! {
    /// What kind of goal an intent is.
    #[derive(Default)]
    GoalType {
        /// Bring a state about, once.
        #[default]
        Achieve,
        /// Keep a state true. It never closes.
        Maintain,
        /// Carry an activity out. It ends when its work does.
        Perform,
    }

    /// Who made an intent.
    Author { User, Agent, }

    /// How soon an intent is meant to pay off.
    Horizon { ShortTerm, MidTerm, LongTerm, }

    /// What work for an intent may do.
    Permission { None, Read, Write, Execute, Network, Communicate, Spend, Delete, Publish, Credentials, }

    /// What of other people's an intent could harm.
    Stake { None, Health, Safety, Privacy, Money, Rights, }

    /// How one intent bears on another.
    Tie {
        Contains, Supports, ConflictsWith, DependsOn, DerivedFrom, Revises, Supersedes, Blocks,
        Enables, AlignsWith,
    }

    /// How much one intent contributes to another, in the levels of GRL.
    Strength { Make, Help, SomePositive, Unknown, SomeNegative, Hurt, Break, }

    /// What two intents are in conflict over.
    Clash { Goal, Resource, Priority, Schedule, Scope, Value, }

    /// Where feedback comes from.
    Channel { JobReport, Knowledge, Runtime, ExternalEvent, HumanReview, SelfReflection, }
}

choices! {
    /// How an intent stands, as a schema.org `ActionStatusType`.
    ActionStatus {
        #[serde(rename = "PotentialActionStatus")]
        #[strum(serialize = "PotentialActionStatus")]
        Potential,
        #[serde(rename = "ActiveActionStatus")]
        #[strum(serialize = "ActiveActionStatus")]
        Active,
        #[serde(rename = "CompletedActionStatus")]
        #[strum(serialize = "CompletedActionStatus")]
        Completed,
        #[serde(rename = "FailedActionStatus")]
        #[strum(serialize = "FailedActionStatus")]
        Failed,
    }
}

impl Part for GoalType {}
impl Part for Author {}
impl Part for Horizon {}
impl Part for Vec<Permission> {}
impl Part for Vec<Stake> {}
impl Part for Tie {}
impl Part for Strength {}
impl Part for Clash {}
impl Part for Channel {}

impl ActionStatus {
    pub fn of(standing: Standing, goal: GoalType) -> Self {
        use Standing::{
            Abandoned, Achieved, Blocked, Done, Failed, NeedsApproval, Paused, Superseded,
        };
        match standing {
            NeedsApproval | Blocked | Paused => Self::Potential,
            Done | Achieved if goal != GoalType::Maintain => Self::Completed,
            Failed | Abandoned | Superseded => Self::Failed,
            _ => Self::Active,
        }
    }
}

impl Intent {
    /// Returns a hash of what it asks for. Case, spacing and a final stop are no part of that.
    pub(crate) fn wording(&self) -> u64 {
        let plain = |text: &String| {
            let words: Vec<_> = text.split_whitespace().collect();
            words.join(" ").trim_end_matches('.').to_lowercase()
        };
        let texts = [&self.title].into_iter().chain(&self.detail).chain(&self.constraints);
        let texts: Vec<_> = texts.map(plain).collect();
        let mut parts = vec![self.goal_type.unwrap_or_default().into()];
        parts.extend(texts.iter().map(String::as_str));
        hash64(&parts)
    }
}

/// Some of the words of one choice, a bit each. Its first word is `none`, which only tells an
/// empty set from one that was never declared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Set<T>(u16, PhantomData<T>);

impl<T: VariantArray + PartialEq + Copy + Into<&'static str>> Set<T> {
    pub fn of(words: &[T]) -> Self {
        let bits = T::VARIANTS.iter().zip(0..).filter(|(word, _)| words.contains(word));
        Self(bits.map(|(_, place)| 1 << place).sum(), PhantomData)
    }

    pub fn is_declared(self) -> bool {
        self.0 != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 <= 1
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0, PhantomData)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0, PhantomData)
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0, PhantomData)
    }

    /// Returns what both sets allow. One that was never declared sets no bound.
    pub fn within(self, outer: Self) -> Self {
        match (self.is_declared(), outer.is_declared()) {
            (true, true) => Self(self.and(outer).0 | 1, PhantomData),
            _ => self.or(outer),
        }
    }

    /// Returns what this set has beyond a bound.
    pub fn beyond(self, outer: Self) -> Self {
        self.without(self.within(outer))
    }

    pub fn words(self) -> Vec<T> {
        let held = T::VARIANTS.iter().zip(0..).skip(1).filter(|(_, at)| self.0 & 1 << at != 0);
        held.map(|(word, _)| *word).collect()
    }

    pub fn names(self) -> String {
        let names: Vec<&str> = self.words().into_iter().map(Into::into).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    }
}

impl<T> Default for Set<T> {
    fn default() -> Self {
        Self(0, PhantomData)
    }
}
