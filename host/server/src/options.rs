//! How a server is tuned.

use std::time::Duration;

/// A server's limits, and what it adds to objects.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// Open connections to the webhook.
    pub connections: usize,
    /// Requests that are being judged, or are waiting for a policy.
    pub requests: usize,
    /// Memory for bodies, their parsed form and unsent replies.
    pub bytes: usize,
    /// The time that a client has for a handshake, headers, a body, or reading a reply.
    pub client_timeout: Duration,
    /// How long a connection may go without a request.
    pub idle_timeout: Duration,
    /// Whether mutated objects name the policies that changed them.
    pub annotate: bool,
}
