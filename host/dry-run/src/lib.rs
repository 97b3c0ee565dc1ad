//! From manifests to verdicts, as the API server and the webhook would reach
//! them. It takes text and objects, returns results, and does no I/O.
//!
//! [`read`] makes [`Input`]s of a file's text. A [`Requester`] stands in for
//! kubectl and the API server, and makes each a [`Subject`]. [`Subject::admit`]
//! puts that to a pipeline, and [`DryRun`] does all of it for a set of inputs.

mod admit;
mod api_server;
mod decoding;
mod input;
mod judge;
pub mod notes;
mod old;
mod origin;
mod report;
mod run;
mod subject;

pub use api_server::ApiServer;
pub use decoding::Decoding;
pub use input::{Input, obstacle, read};
pub use origin::{Origin, Rendering, Source, Spot, carry_back};
pub use report::{Checked, Finding, Identity, Level, Note, Place, Report};
pub use run::{Cluster, DryRun};
pub use subject::{DEFAULT_USER, Requester, Subject, user};
