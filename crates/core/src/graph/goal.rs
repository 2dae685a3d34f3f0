//! What an intent declares, what work takes from the intents above it, and the alignment check.

use serde::{Deserialize, Serialize};

use crate::model::{
    AgentIntents, Author, GoalType, Horizon, Intent, Permission, Priority, Risk, Set, Settings,
    Stake,
};

/// The declared fields of an intent that rules read. What could call for a human is taken over
/// every version, so that taking it back opens no gate.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Goal {
    pub kind: GoalType,
    pub permissions: Set<Permission>,
    /// The four signals and the time horizon, each from 0 to 100.
    pub signals: [Option<u8>; 5],
    pub has_scope: bool,
    pub wording: u64,
    /// Its wording before anyone revised that here, which is what unstamped work was made for.
    pub first_wording: u64,
    pub ever: Ever,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ever {
    pub by_agent: bool,
    pub asks: bool,
    pub risk: Option<Risk>,
    pub permissions: Set<Permission>,
    pub stakes: Set<Stake>,
}

impl Goal {
    #[expect(clippy::cast_possible_truncation, clippy::cast_sign_loss, reason = "it is 0 to 100")]
    pub fn of(intent: &Intent) -> Self {
        let percent = |part: Option<f64>| part.map(|x| (x.clamp(0.0, 1.0) * 100.0).round() as u8);
        let horizon = intent.time_horizon.map(|horizon| match horizon {
            Horizon::ShortTerm => 100,
            Horizon::MidTerm => 50,
            Horizon::LongTerm => 0,
        });
        let (permissions, wording) = (Set::of(&intent.permissions), intent.wording());
        Self {
            kind: intent.goal_type.unwrap_or_default(),
            permissions,
            signals: [
                percent(intent.strategic_value),
                percent(intent.urgency),
                percent(intent.user_importance),
                percent(intent.alignment_weight),
                horizon,
            ],
            has_scope: !intent.scope.is_empty(),
            wording,
            first_wording: wording,
            ever: Ever {
                by_agent: intent.source == Some(Author::Agent),
                asks: intent.approval_required,
                risk: intent.risk,
                permissions,
                stakes: Set::of(&intent.affects),
            },
        }
    }

    /// Takes in every version, oldest first, each with whether it came with a reason. An import's
    /// has none, and what another tool rewords is that tool's to follow up.
    pub fn recall(&mut self, versions: impl Iterator<Item = (Intent, bool)>) {
        let (mut first, mut is_reworded) = (None, false);
        for (intent, has_reason) in versions {
            let Self { ever, wording, .. } = Self::of(&intent);
            is_reworded |= has_reason && first.is_some_and(|first| first != wording);
            first = if is_reworded { first } else { Some(wording) };
            self.ever = Ever {
                by_agent: self.ever.by_agent || ever.by_agent,
                asks: self.ever.asks || ever.asks,
                risk: self.ever.risk.max(ever.risk),
                permissions: self.ever.permissions.or(ever.permissions),
                stakes: self.ever.stakes.or(ever.stakes),
            };
        }
        self.first_wording = first.filter(|_| is_reworded).unwrap_or(self.wording);
    }

    /// Returns the permissions that raise its risk to high.
    pub fn risky(&self, settings: &Settings) -> Set<Permission> {
        self.ever.permissions.and(Set::of(&settings.risky_permissions))
    }

    /// Returns its risk: the higher of what it declares and what its permissions imply.
    pub fn risk(&self, settings: &Settings) -> Option<Risk> {
        let reaching = Set::of(&[Permission::Network, Permission::Communicate]);
        let implied = match self.ever.permissions {
            _ if !self.risky(settings).is_empty() => Some(Risk::High),
            own if !own.and(reaching).is_empty() => Some(Risk::Medium),
            own => own.is_declared().then_some(Risk::Low),
        };
        self.ever.risk.max(implied)
    }

    /// Checks its alignment, in the order of [`PARTS`].
    pub fn align(&self, signing: Signing, above: &Aim, settings: &Settings) -> [Ruling; 5] {
        let sovereignty = match signing {
            Signing::Rejected => Ruling::Rejected,
            Signing::Lapsed => Ruling::Revised,
            _ if self.ever.asks => Ruling::Asks,
            _ => Ruling::OverridesNothing,
        };
        let wellbeing = match self.ever.stakes {
            stakes if !stakes.is_empty() => Ruling::Affects,
            stakes if stakes.is_declared() => Ruling::AffectsNobody,
            _ => Ruling::Undeclared,
        };
        let consistency = match settings.agent_intents {
            _ if signing == Signing::Signed => Ruling::Signed,
            _ if !self.ever.by_agent => Ruling::UsersOwn,
            _ if above.confirmed => Ruling::UnderSigned,
            AgentIntents::Proceed => Ruling::Unconfirmed,
            AgentIntents::Wait => Ruling::MustBeConfirmed,
        };
        let risk = match self.risk(settings) {
            risk if risk.unwrap_or(Risk::Low) >= settings.approval_from => Ruling::Risky,
            Some(_) => Ruling::LowRisk,
            None => Ruling::Undeclared,
        };
        let permission = match self.permissions {
            own if !own.beyond(above.bound).is_empty() => Ruling::Exceeds,
            own if own.within(above.bound).is_declared() => Ruling::Permitted,
            _ => Ruling::Undeclared,
        };
        [sovereignty, wellbeing, consistency, risk, permission].map(|ruling| match ruling {
            Ruling::Exceeds => ruling,
            _ if ruling.needs_human() && signing == Signing::Signed => Ruling::Signed,
            _ => ruling,
        })
    }
}

pub(crate) const PARTS: [&str; 5] =
    ["sovereignty", "wellbeing", "consistency", "risk", "permission"];

/// What humans have decided of an intent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Signing {
    #[default]
    Unsigned,
    Signed,
    /// It, or one of its criteria, was revised after it was signed.
    Lapsed,
    Rejected,
}

/// How one part of the alignment check came out, and why.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Ruling {
    // Not judged.
    #[default]
    Undeclared,
    Unconfirmed,
    UnderSigned,
    // Passed.
    Signed,
    OverridesNothing,
    AffectsNobody,
    UsersOwn,
    LowRisk,
    Permitted,
    // Needs a human.
    Rejected,
    Revised,
    Asks,
    Affects,
    MustBeConfirmed,
    Risky,
    /// No signature on the intent itself answers this.
    Exceeds,
}

impl Ruling {
    pub fn is_judged(self) -> bool {
        self >= Self::Signed
    }

    pub fn needs_human(self) -> bool {
        self >= Self::Rejected
    }
}

/// What holds for a job or intent, once all above it is taken into account.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Aim {
    /// As in [`Goal`], each from the nearest intent that declares it.
    pub signals: [Option<u8>; 5],
    /// From 0 to 1000.
    pub score: u16,
    /// The most that an intent below it may declare.
    pub bound: Set<Permission>,
    /// What its work may do. An intent has a risky permission only if it declares that itself.
    pub permissions: Set<Permission>,
    pub has_scope: bool,
    /// Whether a human has signed it or an intent above it.
    pub confirmed: bool,
    /// These two are an intent's own.
    pub signing: Signing,
    pub alignment: [Ruling; 5],
}

impl Aim {
    /// Returns each term of the ranking formula. One that nothing declares is halfway.
    pub fn terms(&self, level: Priority) -> [u8; 6] {
        let term = |at: usize| at.checked_sub(1).map(|at| self.signals[at].unwrap_or(50));
        std::array::from_fn(|at| term(at).unwrap_or(100 - 25 * level as u8))
    }
}
