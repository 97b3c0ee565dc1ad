//! `successPolicy`.

use usher_sdk::prelude::*;

use crate::counts::check_not_negative;

const RULE: &str = "success-policy";
const MAX_INDEX_BYTES: usize = 64 * 1024;

pub fn check(job: Node, reply: &mut Reply) {
    let policy = job.get("successPolicy");
    let (true, Some(completions)) = (policy.exists(), job.get("completions").as_i64()) else {
        return;
    };
    let rules = policy.get("rules");
    if !(1..=20).contains(&rules.items().count()) {
        reply.deny(RULE, rules, "list from 1 to 20 rules");
    }
    for rule in rules.items() {
        check_rule(rule, completions, reply);
    }
}

fn check_rule(rule: Node, completions: i64, reply: &mut Reply) {
    let [indexes, count] = ["succeededIndexes", "succeededCount"].map(|key| rule.get(key));
    if !indexes.exists() && !count.exists() {
        reply.deny(RULE, rule, "set succeededIndexes, succeededCount or both");
    }
    check_not_negative(rule, &["succeededCount"], reply);
    let Some(available) =
        (indexes.as_str()).map_or(Some(completions), |text| count_indexes(text, completions))
    else {
        let message =
            format!("list rising indexes below {completions}, such as 0,2-4, in at most 64 KiB");
        return reply.deny(RULE, indexes, message);
    };
    if count.as_i64() > Some(available) {
        reply.deny(
            RULE,
            count,
            format!("use at most {available}: no more indexes can succeed"),
        );
    }
}

/// How many indexes a list such as `0,2-4` names, if it is valid.
fn count_indexes(text: &str, completions: i64) -> Option<i64> {
    if text.is_empty() {
        return Some(0);
    }
    let (mut total, mut previous) = (0, -1);
    for interval in text.split(',') {
        let (first, last) = match interval.split_once('-') {
            Some((first, last)) => (first.parse().ok()?, last.parse().ok()?),
            None => interval.parse().map(|only: i64| (only, only)).ok()?,
        };
        if first <= previous || last >= completions || (interval.contains('-') && first >= last) {
            return None;
        }
        total += last - first + 1;
        previous = last;
    }
    (text.len() <= MAX_INDEX_BYTES).then_some(total)
}
