usher_sdk::export!(usher_workload_rules::WorkloadSpec);
