//! The kinds of document that other tools take, and how they belong together.

use serde_json::Value;
use usher_pipeline::GroupVersionKind;

pub(super) const ADMISSION_GROUP: &str = "admissionregistration.k8s.io";

/// The part that a document plays.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum Role {
    AdmissionPolicy,
    Binding,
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
            (ADMISSION_GROUP, "ValidatingAdmissionPolicy" | "MutatingAdmissionPolicy") => {
                Self::AdmissionPolicy
            }
            (
                ADMISSION_GROUP,
                "ValidatingAdmissionPolicyBinding" | "MutatingAdmissionPolicyBinding",
            ) => Self::Binding,
            _ => return None,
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
        self == Self::AdmissionPolicy
    }

    /// Whether a `part` of this role belongs to a policy.
    pub fn belongs(self, part: &Value, policy: &Value) -> bool {
        let kind = |document: &Value| document["kind"].as_str().unwrap_or_default().to_owned();
        match self {
            Self::Binding => {
                kind(part) == kind(policy) + "Binding"
                    && part["spec"]["policyName"] == policy["metadata"]["name"]
            }
            Self::AdmissionPolicy => false,
        }
    }

    /// What is wrong with a part that belongs to no policy, if anything is.
    pub fn when_alone(self, part: &Value) -> Option<String> {
        (self == Self::Binding).then(|| {
            format!(
                "spec.policyName: the set has no such policy as {}",
                part["spec"]["policyName"]
            )
        })
    }
}
