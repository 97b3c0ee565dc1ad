//! The kinds of document that other tools take, and how they belong together.

use serde_json::Value;
use usher_pipeline::GroupVersionKind;

const ADMISSION: &str = "admissionregistration.k8s.io";
const GATEKEEPER: &str = ".gatekeeper.sh";
const KYVERNO: &str = "policies.kyverno.io";
const KYVERNO_MIGRATION: &str = "https://kyverno.io/docs/guides/migration-to-cel/";

/// The part that a document plays.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Role {
    AdmissionPolicy,
    Binding,
    KyvernoPolicy,
    KyvernoException,
    Constraint,
    Template,
    /// Gatekeeper's Config or SyncSet.
    GatekeeperSettings,
}

pub(super) fn items(list: &Value) -> &[Value] {
    list.as_array().map(Vec::as_slice).unwrap_or_default()
}

/// Why Usher does not run a kind of one of the tools.
fn refusal(group: &str, kind: &str) -> Option<String> {
    let reason = match (group, kind) {
        ("kyverno.io", "ClusterPolicy" | "Policy" | "PolicyException") => format!(
            "Kyverno has deprecated it; convert it to the kinds of {KYVERNO}, as {KYVERNO_MIGRATION} describes"
        ),
        (KYVERNO | "kyverno.io", _) => {
            format!("Usher runs ValidatingPolicy, MutatingPolicy and PolicyException of {KYVERNO}")
        }
        _ if group.ends_with(GATEKEEPER) => {
            "of Gatekeeper's kinds, Usher takes ConstraintTemplate, constraints, Config and SyncSet"
                .to_owned()
        }
        _ => return None,
    };
    Some(format!("kind: {kind} is not supported: {reason}"))
}

impl Role {
    /// None if the document is of no other tool, and an error if Usher cannot run it.
    pub fn of(document: &Value) -> Option<Result<Self, String>> {
        let GroupVersionKind {
            group,
            version,
            kind,
        } = GroupVersionKind::of(document);
        let role = match (group.as_str(), kind.as_str()) {
            (ADMISSION, "ValidatingAdmissionPolicy" | "MutatingAdmissionPolicy") => {
                Self::AdmissionPolicy
            }
            (ADMISSION, "ValidatingAdmissionPolicyBinding" | "MutatingAdmissionPolicyBinding") => {
                Self::Binding
            }
            (KYVERNO, "ValidatingPolicy" | "MutatingPolicy") => Self::KyvernoPolicy,
            (KYVERNO, "PolicyException") => Self::KyvernoException,
            ("constraints.gatekeeper.sh", _) => Self::Constraint,
            ("templates.gatekeeper.sh", "ConstraintTemplate") => Self::Template,
            ("config.gatekeeper.sh", "Config") | ("syncset.gatekeeper.sh", "SyncSet") => {
                Self::GatekeeperSettings
            }
            _ => return refusal(&group, &kind).map(Err),
        };
        Some(match version.as_str() {
            "v1" | "v1beta1" | "v1alpha1" => Ok(role),
            _ => Err(format!(
                "apiVersion: {version} is not known; Usher reads v1, v1beta1 and v1alpha1"
            )),
        })
    }

    /// Whether a document of this role becomes a Policy, with its name.
    pub fn is_policy(self) -> bool {
        matches!(
            self,
            Self::AdmissionPolicy | Self::KyvernoPolicy | Self::Constraint
        )
    }

    /// Whether a `part` of this role belongs to a policy.
    pub fn belongs(self, part: &Value, policy: &Value) -> bool {
        let kind = |document: &Value| document["kind"].as_str().unwrap_or_default().to_owned();
        let name = &policy["metadata"]["name"];
        match self {
            Self::Binding => {
                kind(part) == kind(policy) + "Binding" && part["spec"]["policyName"] == *name
            }
            Self::KyvernoException => {
                Self::of(policy) == Some(Ok(Self::KyvernoPolicy))
                    && (items(&part["spec"]["policyRefs"]).iter())
                        .any(|it| it["kind"] == policy["kind"] && it["name"] == *name)
            }
            Self::Template => {
                part["spec"]["crd"]["spec"]["names"]["kind"] == policy["kind"]
                    && Self::of(policy) == Some(Ok(Self::Constraint))
            }
            Self::GatekeeperSettings => matches!(
                Self::of(policy),
                Some(Ok(Self::Constraint | Self::Template))
            ),
            Self::AdmissionPolicy | Self::KyvernoPolicy | Self::Constraint => false,
        }
    }

    /// What is wrong with a policy that has these parts, if anything is.
    pub fn when_with(self, policy: &Value, parts: impl Iterator<Item = Self>) -> Option<String> {
        let kind = &policy["kind"];
        match (self, parts.filter(|it| *it == Self::Template).count()) {
            (Self::Constraint, 0) => Some(format!(
                "kind: the set has no ConstraintTemplate for {kind}"
            )),
            (Self::Constraint, 2..) => {
                Some(format!("kind: several ConstraintTemplates are for {kind}"))
            }
            _ => None,
        }
    }

    /// What is wrong with a part that belongs to no policy, if anything is.
    pub fn when_alone(self, part: &Value) -> Option<String> {
        let spec = &part["spec"];
        match self {
            Self::Binding => Some(format!(
                "spec.policyName: the set has no such policy as {}",
                spec["policyName"]
            )),
            Self::KyvernoException if items(&spec["policyRefs"]).is_empty() => {
                Some("spec.policyRefs: it names no policy".to_owned())
            }
            Self::Template if !spec["crd"]["spec"]["names"]["kind"].is_string() => {
                Some("spec.crd.spec.names.kind: give the kind of its constraints".to_owned())
            }
            _ => None,
        }
    }
}
