//! Implements Kubernetes's label selector.

use serde::Deserialize;

use crate::input::fields::workload::{Expression, LabelMap, Operator};
use crate::input::syntax::document::At;

/// Every namespace has this label, with its name as the value.
pub const NAME_LABEL: &str = "kubernetes.io/metadata.name";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct LabelSelector {
    pub match_labels: LabelMap,
    pub match_expressions: Vec<At<Expression>>,
}

impl LabelSelector {
    /// `labels` are those of the namespace's object.
    pub fn matches_namespace(&self, name: &str, labels: &LabelMap) -> bool {
        let value = |key: &str| if key == NAME_LABEL { Some(name) } else { labels.get(key).map(String::as_str) };
        let holds = |test: &Expression| {
            let is_listed = test.values.iter().any(|each| Some(each.as_str()) == value(&test.key));
            match test.operator {
                Operator::In => is_listed,
                Operator::NotIn => !is_listed,
                Operator::Exists => value(&test.key).is_some(),
                Operator::DoesNotExist => value(&test.key).is_none(),
                Operator::Gt | Operator::Lt => false,
            }
        };
        self.match_labels.iter().all(|(key, wanted)| value(key) == Some(wanted))
            && self.match_expressions.iter().all(|test| holds(test))
    }

    /// A label other than the name that the selector tests. Only a Namespace object can show its value.
    pub fn other_label(&self) -> Option<&str> {
        let keys = self.match_labels.keys().chain(self.match_expressions.iter().map(|each| &each.key));
        keys.map(String::as_str).find(|key| *key != NAME_LABEL)
    }
}
