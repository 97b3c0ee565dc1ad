//! When a CronJob runs, and what it keeps.

mod schedule;
mod time_zone;

use usher_sdk::prelude::*;

use crate::Topic;
use crate::counts::check_not_negative;

pub const TOPIC: Topic = Topic {
    reads: &["/spec"],
    container_reads: &[],
    check,
};

const COUNTS: [&str; 3] = [
    "startingDeadlineSeconds",
    "successfulJobsHistoryLimit",
    "failedJobsHistoryLimit",
];

fn check(request: &Request, workload: Workload, reply: &mut Reply) {
    if workload.kind() != WorkloadKind::CronJob {
        return;
    }
    let spec = workload.spec();
    check_not_negative(spec, &COUNTS, reply);
    let concurrency = spec.get("concurrencyPolicy");
    if !matches!(concurrency.text(), "" | "Allow" | "Forbid" | "Replace") {
        reply.deny(
            "concurrency-policy",
            concurrency,
            "use Allow, Forbid or Replace",
        );
    }
    let [schedule, zone] = ["schedule", "timeZone"].map(|key| spec.get(key));
    if zone.exists() && !time_zone::is_plausible(zone.text()) {
        let message = "use a name from the IANA database, such as Europe/Paris or UTC";
        reply.deny("time-zone", zone, message);
    }
    // A zone in the schedule was once accepted, and a CronJob that has one may keep it.
    let had_zone = (request.old_workload())
        .is_some_and(|old| old.spec().get("schedule").text().contains("TZ"));
    if schedule.text().contains("TZ") && (zone.exists() || !had_zone) {
        let message = "take TZ or CRON_TZ out of the schedule, and use timeZone";
        reply.deny("schedule", schedule, message);
    } else if let Err(message) = schedule::check(schedule.text()) {
        reply.deny("schedule", schedule, message);
    }
}
