//! Identifies a Kubernetes object by its kind, API version, namespace and name.

use std::fmt;

use serde_json::{Value, json};

use crate::input::syntax::document::Node;
use crate::input::syntax::values::Word;
use crate::input::{Diagnostic, quoted};
use crate::model::{AsStr, RngKey, worded};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
/// The label that the kubelet gives every Linux node.
pub const LINUX: (&str, &str) = ("kubernetes.io/os", "linux");
/// The label in which NVIDIA's tools give a node's model of GPU.
pub const GPU_MODEL: &str = "nvidia.com/gpu.product";
pub const DEFAULT_NAMESPACE: &str = "default";
pub const KUEUE_GROUP: &str = "kueue.x-k8s.io";
pub const DEVICE_GROUP: &str = "resource.k8s.io";

worded! {
    /// The kinds that a scenario keeps as objects. Code compares kinds by their order here: each kind comes before the
    /// kinds that refer to it.
    Kind {
        Namespace = "Namespace",
        PriorityClass = "PriorityClass",
        WorkloadPriorityClass = "WorkloadPriorityClass",
        Topology = "Topology",
        DeviceClass = "DeviceClass",
        ResourceSlice = "ResourceSlice",
        ResourceClaimTemplate = "ResourceClaimTemplate",
        MultiKueueCluster = "MultiKueueCluster",
        ResourceFlavor = "ResourceFlavor",
        MultiKueueConfig = "MultiKueueConfig",
        ProvisioningRequestConfig = "ProvisioningRequestConfig",
        AdmissionCheck = "AdmissionCheck",
        Cohort = "Cohort",
        ClusterQueue = "ClusterQueue",
        LocalQueue = "LocalQueue",
    }
}

impl Kind {
    pub fn group(self) -> &'static str {
        match self {
            Kind::Namespace => "",
            Kind::PriorityClass => "scheduling.k8s.io",
            _ if self.is_of_devices() => DEVICE_GROUP,
            _ => KUEUE_GROUP,
        }
    }

    /// Builds a v1beta2 manifest of this kind, which must be in Kueue's API group.
    pub fn object(self, metadata: Value, spec: Value) -> Value {
        json!({"apiVersion": "kueue.x-k8s.io/v1beta2", "kind": self.word(), "metadata": metadata, "spec": spec})
    }

    pub fn is_of_devices(self) -> bool {
        matches!(self, Kind::DeviceClass | Kind::ResourceSlice | Kind::ResourceClaimTemplate)
    }

    pub fn is_priority_class(self) -> bool {
        matches!(self, Kind::PriorityClass | Kind::WorkloadPriorityClass)
    }

    /// Whether an `apply` event can change an object of this kind during a run.
    pub fn can_be_applied(self) -> bool {
        self >= Kind::ResourceFlavor
    }
}

worded! {
    /// A version of Kueue's API.
    Api { V1beta1 = "v1beta1", V1beta2 = "v1beta2" }
}

/// The text as a name that is valid both for an object and as a label's value. Where more than letter case and
/// punctuation would be lost, a hash of the text keeps names apart.
pub fn valid_name(text: &str) -> String {
    let word = |part: &str| {
        let words = part.split(|each: char| !each.is_ascii_alphanumeric() && each != '-').filter(|it| !it.is_empty());
        Vec::from_iter(words).join("-").trim_matches('-').to_ascii_lowercase()
    };
    let name = Vec::from_iter(text.split('.').map(word).filter(|part| !part.is_empty())).join(".");
    if text.is_ascii() && (1..=63).contains(&name.len()) {
        return name;
    }
    let start = name[..name.len().min(54)].trim_end_matches(['-', '.']);
    format!("{}-{:08x}", if start.is_empty() { "team" } else { start }, RngKey::of(text).0 as u32)
}

/// The object's API group. `None` where `apiVersion` is left out, as it may be in a scenario.
pub fn group_of(object: &Node) -> Option<&str> {
    object.text_at("apiVersion").map(|version| version.split_once('/').map_or("", |(group, _)| group))
}

pub fn namespace_of(object: &Node) -> &str {
    object.text_at("metadata.namespace").filter(|given| !given.is_empty()).unwrap_or(DEFAULT_NAMESPACE)
}

/// The object's version of Kueue's API: v1beta2 if it gives none. A v1alpha1 Cohort or Topology is read as v1beta1.
pub fn api_of(object: &Node) -> Result<Api, Diagnostic> {
    let Some(raw) = object.text_at("apiVersion") else { return Ok(Api::V1beta2) };
    match raw.rsplit('/').next().unwrap_or_default() {
        "v1alpha1" if matches!(object.text_at("kind"), Some("Cohort" | "Topology")) => Ok(Api::V1beta1),
        version => Api::from_word(version).ok_or_else(|| {
            let message = format!("the API version {} is not known here", quoted(raw));
            object.place_of("apiVersion").error(message).help("use v1beta1 or v1beta2")
        }),
    }
}

/// Identifies an object: two manifests with equal identities are versions of the same object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Identity {
    pub kind: Kind,
    pub name: String,
    /// Empty for all kinds but LocalQueue and ResourceClaimTemplate.
    pub namespace: String,
}

impl Identity {
    pub fn new(kind: Kind, name: &str) -> Identity {
        Identity { kind, name: name.to_owned(), namespace: String::new() }
    }

    /// `namespace/name`, or the name alone if the namespace is empty or `default`.
    pub fn full_name(&self) -> String {
        match self.namespace.as_str() {
            "" | DEFAULT_NAMESPACE => self.name.clone(),
            namespace => format!("{namespace}/{}", self.name),
        }
    }

    /// The classes that a workload's `priorityClass` may mean, in order of precedence. `KIND/NAME` means just that
    /// class; a bare name means a WorkloadPriorityClass, or else a PriorityClass.
    pub fn priority_classes(raw: &str) -> impl Iterator<Item = Identity> {
        let (kind, name) = raw.split_once('/').unwrap_or(("", raw));
        let kind = Kind::from_word(kind).filter(|kind| kind.is_priority_class());
        let kinds = [Kind::WorkloadPriorityClass, Kind::PriorityClass].into_iter();
        let name = if kind.is_some() { name } else { raw };
        kinds.filter(move |&each| kind.is_none_or(|kind| kind == each)).map(move |kind| Identity::new(kind, name))
    }

    pub fn of(object: &Node) -> Result<Identity, Diagnostic> {
        let Word::<Kind>(kind) = object.get("kind").unwrap_or(object).read()?;
        if kind.group() == KUEUE_GROUP {
            api_of(object)?;
        }
        let Some(name) = object.text_at("metadata.name").filter(|name| !name.is_empty()) else {
            return Err(object.error(format!("the {} has no name", kind.word())).help("add `metadata: {name: ...}`"));
        };
        let namespace =
            if matches!(kind, Kind::LocalQueue | Kind::ResourceClaimTemplate) { namespace_of(object) } else { "" };
        Ok(Identity { namespace: namespace.to_owned(), ..Identity::new(kind, name) })
    }
}

/// Prints the identity as `--set` names an object: `ClusterQueue/main`, `LocalQueue/team-a/main`.
impl fmt::Display for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.kind.word(), self.full_name().escape_debug())
    }
}
