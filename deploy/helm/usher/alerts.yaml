# The chart narrows the job to its own release.
groups:
  - name: usher
    rules:
      - alert: UsherDown
        expr: absent(usher_ready{job="usher"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica is ready, so the webhooks' failurePolicy decides every request.
      - alert: UsherReplicaUnready
        expr: usher_ready{job="usher"} == 0 or up{job="usher"} == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.pod }} is not ready. Its /readyz says what it is waiting for."
      - alert: UsherNotRegistered
        expr: max by (namespace) (usher_webhook_registered{job="usher"}) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The webhook configurations are missing or out of step, so policies may not apply.
      - alert: UsherPolicyNotLoaded
        expr: min by (namespace, policy) (usher_policy_loaded{job="usher"}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.policy }} has no version in force, so it judges nothing."
      - alert: UsherPolicyStale
        expr: max by (namespace, policy) (usher_policy_stale{job="usher"}) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.policy }} runs its last good version, since its spec does not load."
      - alert: UsherReloadFailed
        expr: sum by (namespace) (increase(usher_policy_reloads_total{job="usher",outcome="failure"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A change to the policies did not load. The log says why.
      - alert: UsherPolicyErrors
        expr: sum by (namespace, policy, cause) (rate(usher_policy_errors_total{job="usher"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.policy }} keeps failing ({{ $labels.cause }})."
      - alert: UsherSlow
        expr: >-
          histogram_quantile(0.99,
          sum by (namespace, webhook, le) (rate(usher_request_duration_seconds_bucket{job="usher"}[5m]))) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of {{ $labels.webhook }} requests take more than a second."
      - alert: UsherShedding
        expr: sum by (namespace) (rate(usher_requests_shed_total{job="usher"}[5m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Usher is overloaded and turns requests away. Add replicas, or find the slow policy.
      - alert: UsherCertificateExpiring
        expr: min by (namespace) (usher_certificate_expiry_timestamp_seconds{job="usher"} > 0) - time() < 7 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The serving certificate expires within a week and has not been renewed.
      - alert: UsherCacheStale
        expr: max by (namespace, kind) (usher_cache_age_seconds{job="usher"}) > 900
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Lookups of {{ $labels.kind }} answer from a cache that has lost its watch."
