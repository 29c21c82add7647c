//! Defines the designs among which `plan` chooses.

use crate::experiment::tune::{Point, SearchGrid};
use crate::model::{AsStr, worded};

worded! {
    /// How the teams share the quota.
    Sharing {
        OneQueue = "one ClusterQueue",
        OneQueueByUsage = "one ClusterQueue with admission fair sharing",
        Borrowing = "a ClusterQueue per team, with borrowing",
        FairBorrowing = "a ClusterQueue per team, with fair sharing",
        Reclaiming = "a ClusterQueue per team, with reclaiming",
        FairReclaiming = "a ClusterQueue per team, with fair sharing and reclaiming",
    }
}

worded! {
    /// Who keeps the quota, where each team has a ClusterQueue.
    QuotaRule {
        ByUse = "quota by past use",
        ByRootOfUse = "quota by the square root of past use",
        Equal = "quota in equal parts",
        HalfInCohort = "half of the quota by the square root of past use and half kept by the cohort",
        InCohort = "all quota kept by the cohort",
        AsToday = "quota in today's proportions",
    }
}

worded! {
    Limits { None = "no limits", Borrowing = "borrowing limits", Lending = "lending limits" }
}

worded! {
    /// Kueue's `withinClusterQueue`.
    Within { Never = "Never", LowerPriority = "LowerPriority", LowerOrNewer = "LowerOrNewerEqualPriority" }
}

worded! {
    Levels { None = "no topology", Hosts = "a topology of host names", All = "a topology of all levels" }
}

worded! {
    /// What a team gets if a requirement or the goal names it.
    Favour {
        None = "no more quota for the named teams",
        Double = "twice the share for the named teams",
        Peak = "quota for the named teams' busiest time",
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Design {
    pub sharing: Sharing,
    pub quota: QuotaRule,
    pub levels: Levels,
    pub within: Within,
    pub favour: Favour,
    pub limits: Limits,
    pub is_strict: bool,
    pub timeout_minutes: u32,
    pub orders_by_creation: bool,
    pub backoff_seconds: u32,
    /// Whether a team's fair-sharing weight grows with its past use.
    pub weighs_use: bool,
}

/// The usual recipe has the first of each. No timeout is shorter, since a log seldom shows how long pods take to start.
const TIMEOUTS: [u32; 4] = [10, 30, 60, 5];
const BACKOFFS: [u32; 3] = [60, 10, 300];

impl Sharing {
    pub fn has_cohort(self) -> bool {
        self > Sharing::OneQueueByUsage
    }

    pub fn is_fair(self) -> bool {
        matches!(self, Sharing::FairBorrowing | Sharing::FairReclaiming)
    }

    pub fn reclaims(self) -> bool {
        self >= Sharing::Reclaiming
    }
}

impl Design {
    pub fn preempts(&self) -> bool {
        self.sharing.reclaims() || self.within != Within::Never
    }

    pub fn has_topology(&self) -> bool {
        self.levels != Levels::None
    }

    /// How much there is to understand and to keep up.
    pub fn complexity(&self) -> usize {
        let extras = [
            self.levels != Levels::None,
            self.levels == Levels::All,
            self.quota == QuotaRule::ByRootOfUse || self.quota == QuotaRule::HalfInCohort,
            self.within != Within::Never,
            self.favour != Favour::None,
            self.limits != Limits::None,
            self.is_strict,
            self.timeout_minutes != TIMEOUTS[0],
            self.orders_by_creation,
            self.backoff_seconds != BACKOFFS[0],
            self.weighs_use,
        ];
        self.sharing as usize + extras.into_iter().filter(|&is_on| is_on).count()
    }

    /// Each choice in words, after the name of its column. The flag says whether the choice is worth a mention.
    pub fn choices(&self) -> [(&'static str, String, bool); 11] {
        let has_cohort = self.sharing.has_cohort();
        let preempts = match self.within {
            Within::Never => "no preemption within a ClusterQueue",
            Within::LowerPriority => "higher priorities preempt lower ones",
            Within::LowerOrNewer => "a waiting job preempts newer ones of its ClusterQueue",
        };
        let (ordering, timeout, backoff) =
            (if self.orders_by_creation { "Creation" } else { "Eviction" }, self.timeout_minutes, self.backoff_seconds);
        [
            ("sharing", self.sharing.word().into(), true),
            ("quota", if has_cohort { self.quota.word() } else { "" }.into(), has_cohort),
            ("weights", if self.weighs_use { "higher weights for busier teams" } else { "" }.into(), self.weighs_use),
            ("named_teams", self.favour.word().into(), self.favour != Favour::None),
            ("limits", self.limits.word().into(), self.limits != Limits::None),
            ("topology", self.levels.word().into(), self.levels != Levels::None),
            ("preemption", preempts.into(), self.within != Within::Never),
            ("queueing", if self.is_strict { "StrictFIFO" } else { "BestEffortFIFO" }.into(), self.is_strict),
            ("timeout", format!("a waitForPodsReady timeout of {timeout}m"), timeout != TIMEOUTS[0]),
            ("ordering", format!("{ordering} ordering"), self.orders_by_creation),
            ("backoff", format!("a first backoff of {backoff}s"), backoff != BACKOFFS[0]),
        ]
    }

    pub fn describe(&self) -> String {
        Vec::from_iter(self.choices().into_iter().filter(|choice| choice.2).map(|choice| choice.1)).join("; ")
    }
}

/// The values that make sense for one log and its nodes. A point has an index for each field of `Design`, in order.
pub struct Designs {
    pub sharing: Vec<Sharing>,
    pub quota: Vec<QuotaRule>,
    pub levels: Vec<Levels>,
    pub within: Vec<Within>,
    pub favour: Vec<Favour>,
    pub limits: Vec<Limits>,
    /// Whether a pod that has a node may still be late, or lose its node.
    pub may_time_out: bool,
}

impl Designs {
    pub fn at(&self, point: &[usize]) -> Design {
        Design {
            sharing: self.sharing[point[0]],
            quota: self.quota[point[1]],
            levels: self.levels[point[2]],
            within: self.within[point[3]],
            favour: self.favour[point[4]],
            limits: self.limits[point[5]],
            is_strict: point[6] == 1,
            timeout_minutes: TIMEOUTS[point[7]],
            orders_by_creation: point[8] == 1,
            backoff_seconds: BACKOFFS[point[9]],
            weighs_use: point[10] == 1,
        }
    }

    /// The point with these choices, and the first value of any other, and of any choice that is not on offer.
    fn point(&self, sharing: Sharing, quota: QuotaRule, levels: Levels, within: Within, favour: Favour) -> Point {
        fn index<T: PartialEq>(values: &[T], value: T) -> usize {
            values.iter().position(|each| *each == value).unwrap_or(0)
        }
        let sharing = index(&self.sharing, sharing);
        let quota = if self.sharing[sharing].has_cohort() { index(&self.quota, quota) } else { 0 };
        let first =
            [sharing, quota, index(&self.levels, levels), index(&self.within, within), index(&self.favour, favour)];
        [&first[..], &[0; 6]].concat()
    }

    /// A ClusterQueue per team, with quota by past use and reclaiming. For one team that is one ClusterQueue.
    pub fn recipe(&self, levels: Levels) -> Design {
        Design { levels, ..self.at(&self.near_recipe()) }
    }

    fn near_recipe(&self) -> Point {
        self.point(Sharing::Reclaiming, QuotaRule::ByUse, Levels::None, Within::Never, Favour::None)
    }

    /// The search begins with each way of sharing, and then changes one choice at a time.
    pub fn grid(&self, baseline: Option<Design>) -> SearchGrid<'_> {
        let plain = |sharing, quota, levels| self.point(sharing, quota, levels, Within::Never, Favour::None);
        let mut starts = vec![plain(Sharing::OneQueue, QuotaRule::ByUse, Levels::None)];
        for &sharing in &self.sharing {
            starts.push(plain(sharing, QuotaRule::ByRootOfUse, Levels::Hosts));
            starts.push(plain(sharing, QuotaRule::AsToday, Levels::Hosts));
            for &favour in &self.favour[1..] {
                starts.push(self.point(sharing, QuotaRule::ByUse, Levels::Hosts, Within::LowerPriority, favour));
            }
        }
        starts.push(self.point(Sharing::Reclaiming, QuotaRule::AsToday, Levels::None, Within::Never, Favour::None));
        let own = [self.sharing.len(), self.quota.len(), self.levels.len(), self.within.len(), self.favour.len()];
        let sizes = [&own[..], &[self.limits.len(), 2, TIMEOUTS.len(), 2, BACKOFFS.len(), 2]].concat();
        let allows = Box::new(|point: &[usize]| self.allows(point));
        let home = Some(self.near_recipe()).filter(|point| Some(self.at(point)) == baseline);
        SearchGrid { sizes, home, starts, allows }
    }

    /// Leaves out the designs that repeat another, and those that never come to rest.
    fn allows(&self, point: &[usize]) -> bool {
        let design = self.at(point);
        match design.sharing {
            _ if design.levels != Levels::None && !self.may_time_out && point[7..10] != [0; 3] => false,
            _ if design.weighs_use && !design.sharing.is_fair() => false,
            // A job that is preempted for being newer comes first again by its team's share, and so on for ever.
            Sharing::OneQueueByUsage | Sharing::FairReclaiming if design.within == Within::LowerOrNewer => false,
            _ if design.sharing.has_cohort() => {
                design.quota != QuotaRule::InCohort || design.sharing != Sharing::Reclaiming
            }
            _ if point[1] != 0 || design.limits != Limits::None => false,
            Sharing::OneQueue => design.favour == Favour::None,
            _ => true,
        }
    }
}
