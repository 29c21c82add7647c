//! Writes the plan's two files for `kubectl apply`.

use serde_json::{Value, json};

use crate::experiment::plan::Plan;
use crate::output::configuration;
use crate::text::words;

const WIDTH: usize = 110;

fn comment(text: &str) -> String {
    let text = words::printable(text);
    textwrap::wrap(&text, WIDTH).iter().filter(|line| !line.is_empty()).map(|line| format!("# {line}\n")).collect()
}

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap_or_default()
}

/// Why the plan has this section of the Configuration.
fn reason(section: &str) -> &'static str {
    match section {
        "waitForPodsReady" => "A job whose pods are not all ready in time gives its quota back, and is queued again.",
        "fairSharing" => "The team that borrows the least goes first.",
        "admissionFairSharing" => "A team's usage counts half as much with each day that passes.",
        "resources" => "Kueue admits no job that asks for a resource with no quota, unless it is left out here.",
        _ => "",
    }
}

impl Plan<'_> {
    pub(super) fn queues_yaml(&self) -> String {
        Vec::from_iter(self.objects.iter().map(|each| comment(&each.comment) + &yaml(&each.object))).join("---\n")
    }

    /// The ConfigMap from which Kueue reads its Configuration.
    pub(super) fn configuration_yaml(&self) -> String {
        let whole = configuration::for_kueue(&self.redesigned.configuration.fields, &self.later.settings);
        let section = |(key, value): (&String, &Value)| comment(reason(key)) + &yaml(&json!({key: value}));
        let text = String::from_iter(whole.as_object().into_iter().flatten().map(section));
        let note = match self.redesign.has_configuration {
            true => "This is your whole Configuration, with the plan's changes made.",
            false => {
                "This replaces Kueue's whole Configuration. If you have changed yours, copy only the sections that have a comment above them."
            }
        };
        let metadata = json!({"name": "kueue-manager-config", "namespace": "kueue-system"});
        let head = yaml(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}));
        format!(
            "{}{head}data:\n  controller_manager_config.yaml: |\n{}",
            comment(note),
            textwrap::indent(&text, "    ")
        )
    }
}
