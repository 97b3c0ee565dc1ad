//! The time that the API server gives a request.

use std::time::Duration;

use crate::rejection::Rejection;

/// The API server's default and its maximum for `timeoutSeconds`.
const DEFAULT: Duration = Duration::from_secs(10);
pub(crate) const LONGEST: Duration = Duration::from_secs(30);
const LARGEST_MARGIN: Duration = Duration::from_millis(500);

/// How long there is to decide, from the `timeout` in a query. Some is held
/// back, so that the API server hears which policy was late rather than nothing.
pub(crate) fn budget(query: Option<&str>) -> Result<Duration, Rejection> {
    let mut parameters = query.unwrap_or_default().split('&');
    let timeout = match parameters.find_map(|parameter| parameter.strip_prefix("timeout=")) {
        Some(text) => parse(text).ok_or(Rejection::BadTimeout)?.min(LONGEST),
        None => DEFAULT,
    };
    Ok(timeout - LARGEST_MARGIN.min(timeout / 10))
}

fn parse(text: &str) -> Option<Duration> {
    let duration: jiff::SignedDuration = text.parse().ok()?;
    duration.is_positive().then(|| duration.unsigned_abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_budget_ends_a_little_before_the_timeout() {
        let millis = |query| budget(query).ok().map(|budget| budget.as_millis());
        assert_eq!(millis(None), Some(9500));
        assert_eq!(millis(Some("a=b&timeout=1s")), Some(900));
        assert_eq!(millis(Some("timeout=1.5s")), Some(1350));
        assert_eq!(millis(Some("timeout=200ms")), Some(180));
        assert_eq!(millis(Some("timeout=1m30s")), Some(29500));
        for bad in ["timeout=", "timeout=soon", "timeout=-1s", "timeout=0s"] {
            assert_eq!(millis(Some(bad)), None, "{bad}");
        }
    }
}
