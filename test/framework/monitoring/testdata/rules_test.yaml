# Run by TestRules, beside the groups of manifests/monitoring/rules.yaml. Each check lists all the alerts that fire.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a cluster that has served is unavailable, whatever the reason turns to
    interval: 1m
    input_series:
      - &operator {series: 'up{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a"}', values: 1x90}
      - &leader {series: 'howdah_operator_leader{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a"}', values: 1x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="shop", type="Available", status="False", reason="PrimaryDown"}', values: 1 stale}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="shop", type="Available", status="False", reason="ElectionWaiting"}', values: _ 1x4 stale}
      - {series: 'howdah_pgcluster_applied_generation{namespace="team", pgcluster="shop"}', values: 1x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="new", type="Available", status="False", reason="Initializing"}', values: 1x90}
      - {series: 'howdah_pgcluster_applied_generation{namespace="team", pgcluster="new"}', values: 0x90}
      - {series: 'howdah_pgcluster_phase{namespace="team", pgcluster="new", phase="Creating"}', values: 1x90}
      - {series: 'up{job="howdah-member", namespace="team", pgcluster="new", pod="new-0"}', values: 1x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="asleep", type="Available", status="False", reason="Hibernated"}', values: 1x90}
      - {series: 'howdah_pgcluster_applied_generation{namespace="team", pgcluster="asleep"}', values: 1x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="going", type="Available", status="False", reason="PrimaryDown"}', values: 1x90}
      - {series: 'howdah_pgcluster_applied_generation{namespace="team", pgcluster="going"}', values: 1x90}
      - {series: 'howdah_pgcluster_phase{namespace="team", pgcluster="going", phase="Deleting"}', values: 1x90}
    promql_expr_test:
      - eval_time: 0m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 1m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahClusterUnavailable", alertstate="firing", severity="critical", namespace="team", pgcluster="shop"}'}
      - eval_time: 7m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []

  - name: without a word from the operator, the members tell
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'up{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 1x90}
      - {series: 'howdah_member_writable{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 1 1 0x10}
      - {series: 'up{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 1x90}
      - {series: 'howdah_member_writable{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 0x90}
      - {series: 'up{job="howdah-member", namespace="team", pgcluster="well", pod="well-0"}', values: 1x90}
      - {series: 'howdah_member_writable{job="howdah-member", namespace="team", pgcluster="well", pod="well-0"}', values: 1x90}
      - {series: 'up{job="howdah-member", namespace="team", pgcluster="well", pod="well-1"}', values: 1x90}
      - {series: 'howdah_member_writable{job="howdah-member", namespace="team", pgcluster="well", pod="well-1"}', values: 0x90}
      - {series: 'up{job="howdah-member", namespace="team", pgcluster="copy", pod="copy-0"}', values: 1x90}
      - {series: 'howdah_member_writable{job="howdah-member", namespace="team", pgcluster="copy", pod="copy-0"}', values: 0x90}
      - {series: 'howdah_standby_cluster{job="howdah-member", namespace="team", pgcluster="copy", pod="copy-0"}', values: 1x90}
      - {series: 'up{job="howdah-member", namespace="team", pgcluster="paused", pod="paused-0"}', values: 0x90}
      - {series: 'howdah_pgcluster_phase{namespace="team", pgcluster="paused", phase="Paused"}', values: 1x90}
    promql_expr_test:
      - eval_time: 2m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahClusterUnavailable", alertstate="firing", severity="critical", namespace="team", pgcluster="paused"}'}
      - eval_time: 6m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahClusterUnavailable", alertstate="firing", severity="critical", namespace="team", pgcluster="shop"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahClusterUnavailable", alertstate="firing", severity="critical", namespace="team", pgcluster="paused"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahMemberUnreachable", alertstate="firing", severity="warning", namespace="team", pgcluster="paused", pod="paused-0"}'}

  - name: degraded resources
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="shop", type="Degraded", status="True", reason="Any"}', values: 1x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="shop", type="DrillDegraded", status="True", reason="Any"}', values: 1x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="well", type="Degraded", status="False", reason="Any"}', values: 1x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="other", type="RolesDegraded", status="True", reason="Any"}', values: 1x90}
      - {series: 'howdah_pgdatabase_condition{namespace="team", pgdatabase="checkout", type="Degraded", status="True", reason="Any"}', values: 1x90}
      - {series: 'howdah_pgdatabase_condition{namespace="team", pgdatabase="well", type="Degraded", status="False", reason="Any"}', values: 1x90}
      - {series: 'howdah_remotepgcluster_condition{namespace="team", remotepgcluster="far", type="Degraded", status="Unknown", reason="Any"}', values: 1x90}
      - {series: 'howdah_remotepgcluster_condition{namespace="team", remotepgcluster="well", type="Degraded", status="False", reason="Any"}', values: 1x90}
    promql_expr_test:
      - eval_time: 4m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 15m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahClusterDegraded", alertstate="firing", severity="warning", namespace="team", pgcluster="shop"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahBackupFailing", alertstate="firing", severity="warning", namespace="team", pgcluster="shop"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahDatabaseDegraded", alertstate="firing", severity="warning", namespace="team", pgdatabase="checkout"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahRemoteClusterDegraded", alertstate="firing", severity="warning", namespace="team", remotepgcluster="far"}'}

  - name: failover is not expected of one member
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="shop", type="FailoverReady", status="False", reason="Any"}', values: 1x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="shop", type="Available", status="True", reason="Any"}', values: 1x90}
      - {series: 'howdah_pgcluster_applied_generation{namespace="team", pgcluster="shop"}', values: 1x90}
      - {series: 'howdah_pgcluster_members{namespace="team", pgcluster="shop"}', values: 3x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="solo", type="FailoverReady", status="False", reason="Any"}', values: 1x90}
      - {series: 'howdah_pgcluster_condition{namespace="team", pgcluster="solo", type="Available", status="True", reason="Any"}', values: 1x90}
      - {series: 'howdah_pgcluster_applied_generation{namespace="team", pgcluster="solo"}', values: 1x90}
      - {series: 'howdah_pgcluster_members{namespace="team", pgcluster="solo"}', values: 1x90}
    promql_expr_test:
      - eval_time: 14m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 15m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahFailoverNotReady", alertstate="firing", severity="warning", namespace="team", pgcluster="shop"}'}

  - name: a failover is told once, and a switchover never
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'howdah_election_term{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", cause="Created"}', values: 1x4 stale}
      - {series: 'howdah_election_term{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", cause="PrimaryCrashed"}', values: _x5 2x80}
      - {series: 'howdah_election_term{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1", cause="Created"}', values: 1x39 stale}
      - {series: 'howdah_election_term{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1", cause="PrimaryCrashed"}', values: _x40 2x40}
      - {series: 'howdah_election_term{job="howdah-member", namespace="team", pgcluster="reborn", pod="reborn-0", cause="PrimaryHung"}', values: 7x4 stale}
      - {series: 'howdah_election_term{job="howdah-member", namespace="team", pgcluster="reborn", pod="reborn-0", cause="Created"}', values: _x5 1x80}
      - {series: 'howdah_election_term{job="howdah-member", namespace="team", pgcluster="planned", pod="planned-0", cause="PrimaryHung"}', values: 2x4 stale}
      - {series: 'howdah_election_term{job="howdah-member", namespace="team", pgcluster="planned", pod="planned-0", cause="Switchover"}', values: _x5 3x80}
    promql_expr_test:
      - eval_time: 4m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 6m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahFailedOver", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", cause="PrimaryCrashed"}'}
      - eval_time: 22m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 42m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []

  - name: missing metrics matter on a member that serves
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'pg_exporter_last_scrape_error{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 1x90}
      - {series: 'howdah_member_ready{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 1x90}
      - {series: 'pg_exporter_last_scrape_error{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 1x90}
      - {series: 'howdah_member_ready{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 0x90}
    promql_expr_test:
      - eval_time: 15m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahMetricsIncomplete", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", pod="shop-0"}'}

  - name: lag
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'howdah_replication_replay_lag_seconds{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", member="shop-1"}', values: 0+60x20}
      - {series: 'howdah_replication_replay_lag_seconds{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", member="shop-2"}', values: 0 900 900 0x20}
      - {series: 'howdah_replication_replay_lag_seconds{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", member=""}', values: 900x20}
      - {series: 'howdah_standby_lag_seconds{job="howdah-member", namespace="team", pgcluster="copy", pod="copy-0"}', values: 0+60x20}
      - {series: 'howdah_standby_lag_seconds{job="howdah-member", namespace="team", pgcluster="archived", pod="archived-0"}', values: 90x20}
    promql_expr_test:
      - eval_time: 6m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 11m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahReplicationLagging", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", member="shop-1"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahStandbyClusterLagging", alertstate="firing", severity="warning", namespace="team", pgcluster="copy"}'}
    alert_rule_test:
      - eval_time: 11m
        alertname: HowdahReplicationLagging
        exp_alerts:
          - exp_labels: {severity: warning, namespace: team, pgcluster: shop, member: shop-1}
            exp_annotations:
              summary: A standby is behind its primary.
              description: team/shop-1 replays WAL 11m 0s after it was written.
              runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahreplicationlagging

  - name: volumes that are full, almost full, filling fast and steady
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'howdah_volume_available_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 10x90}
      - {series: 'howdah_volume_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 1000x90}
      - {series: 'howdah_volume_available_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 130x90}
      - {series: 'howdah_volume_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 1000x90}
      - {series: 'howdah_volume_available_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-2"}', values: 390-5x60}
      - {series: 'howdah_volume_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-2"}', values: 1000x90}
      - {series: 'howdah_volume_available_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-3"}', values: 300x90}
      - {series: 'howdah_volume_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-3"}', values: 1000x90}
      # This volume for WAL fills up to its limits, which says nothing of the one for data.
      - {series: 'howdah_volume_available_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-3", volume="wal"}', values: 900-10x60}
      - {series: 'howdah_volume_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-3", volume="wal"}', values: 1000x90}
      - {series: 'howdah_volume_available_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-4"}', values: 900x90}
      - {series: 'howdah_volume_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-4"}', values: 1000x90}
      - {series: 'howdah_volume_available_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-4", volume="wal"}', values: 10x90}
      - {series: 'howdah_volume_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-4", volume="wal"}', values: 100x90}
    promql_expr_test:
      - eval_time: 1m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahVolumeAlmostFull", alertstate="firing", severity="critical", namespace="team", pgcluster="shop", pod="shop-0"}'}
      - eval_time: 17m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahVolumeAlmostFull", alertstate="firing", severity="critical", namespace="team", pgcluster="shop", pod="shop-0"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahVolumeFilling", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", pod="shop-0"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahVolumeFilling", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", pod="shop-1"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahVolumeFilling", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", pod="shop-2"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahVolumeFilling", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", pod="shop-4"}'}

  - name: sessions
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'howdah_sessions{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 90x20}
      - {series: 'howdah_sessions_limit{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 97x20}
      - {series: 'howdah_sessions{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 80x20}
      - {series: 'howdah_sessions_limit{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 97x20}
      - {series: 'pg_replication_is_replica{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 0x90}
      - {series: 'pg_stat_activity_max_tx_duration{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", datname="app", state="idle in transaction"}', values: 3500+60x20}
      - {series: 'pg_replication_is_replica{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 1x90}
      - {series: 'pg_stat_activity_max_tx_duration{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1", datname="app", state="active"}', values: 9000x20}
    promql_expr_test:
      - eval_time: 5m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahConnectionsNearLimit", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", pod="shop-0"}'}
      - eval_time: 7m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahConnectionsNearLimit", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", pod="shop-0"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahTransactionOpenTooLong", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", pod="shop-0", datname="app"}'}

  - name: wraparound is told once for a cluster, and not for another exporter's server
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'pg_database_wraparound_age_datfrozenxid_seconds{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", datname="app"}', values: 1200000000x20}
      - {series: 'pg_database_wraparound_age_datfrozenxid_seconds{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1", datname="app"}', values: 1200000000x20}
      - {series: 'pg_database_wraparound_age_datminmxid_seconds{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", datname="orders"}', values: 1200000000x20}
      - {series: 'pg_database_wraparound_age_datfrozenxid_seconds{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", datname="well"}', values: 210000000x20}
      - {series: 'pg_database_wraparound_age_datfrozenxid_seconds{job="postgres-exporter", datname="foreign"}', values: 1200000000x20}
    promql_expr_test:
      - eval_time: 15m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahWraparoundNear", alertstate="firing", severity="critical", namespace="team", pgcluster="shop", datname="app"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahWraparoundNear", alertstate="firing", severity="critical", namespace="team", pgcluster="shop", datname="orders"}'}

  - name: only a new checksum failure counts
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'howdah_checksum_failures_total{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 0 0 1x80}
      - {series: 'howdah_checksum_failures_total{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 4x80}
    promql_expr_test:
      - eval_time: 1m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 2m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahChecksumFailures", alertstate="firing", severity="critical", namespace="team", pgcluster="shop", pod="shop-0"}'}
      - eval_time: 70m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []

  - name: users' slots on the primary
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'pg_replication_is_replica{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 0x90}
      - {series: 'pg_replication_is_replica{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1"}', values: 1x90}
      - {series: 'pg_replication_slots_pg_wal_lsn_diff{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="capture"}', values: 600x20}
      - {series: 'pg_replication_slot_safe_wal_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="capture"}', values: 400x20}
      - {series: 'pg_replication_slots_pg_wal_lsn_diff{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="prompt"}', values: 100x20}
      - {series: 'pg_replication_slot_safe_wal_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="prompt"}', values: 900x20}
      - {series: 'pg_replication_slots_pg_wal_lsn_diff{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="howdah_abc"}', values: 900x20}
      - {series: 'pg_replication_slot_safe_wal_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="howdah_abc"}', values: 100x20}
      - {series: 'howdah_volume_size_bytes{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 400x20}
      - {series: 'pg_replication_slots_pg_wal_lsn_diff{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="unlimited"}', values: 60x20}
      - {series: 'pg_replication_slots_pg_wal_lsn_diff{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="modest"}', values: 40x20}
      - {series: 'howdah_replication_slot_lost{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="gone"}', values: 1x90}
      - {series: 'howdah_replication_slot_lost{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="prompt"}', values: 0x90}
      - {series: 'howdah_replication_slot_lost{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0", slot_name="howdah_def"}', values: 1x90}
      - {series: 'howdah_replication_slot_lost{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-1", slot_name="copied"}', values: 1x90}
    promql_expr_test:
      - eval_time: 15m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahSlotFallingBehind", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", slot_name="capture"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahSlotFallingBehind", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", slot_name="unlimited"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahSlotLost", alertstate="firing", severity="warning", namespace="team", pgcluster="shop", slot_name="gone"}'}

  - name: archiving and backups
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'pg_replication_is_replica{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 0x90}
      - {series: 'howdah_archive_pending_age_seconds{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: 0+60x20}
      - {series: 'pg_replication_is_replica{job="howdah-member", namespace="team", pgcluster="copy", pod="copy-0"}', values: 1x90}
      - {series: 'howdah_archive_pending_age_seconds{job="howdah-member", namespace="team", pgcluster="copy", pod="copy-0"}', values: 900x20}
      - {series: 'howdah_backup_last_timestamp_seconds{job="howdah-member", namespace="team", pgcluster="shop", pod="shop-0"}', values: -700000x20}
      - {series: 'howdah_backup_last_timestamp_seconds{job="howdah-member", namespace="team", pgcluster="weekly", pod="weekly-0"}', values: -604800x20}
    promql_expr_test:
      - eval_time: 10m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 15m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahArchivingStalled", alertstate="firing", severity="critical", namespace="team", pgcluster="shop"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahBackupTooOld", alertstate="firing", severity="warning", namespace="team", pgcluster="shop"}'}

  - name: archiving has stalled only if neither of two repositories is up to date
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'pg_replication_is_replica{job="howdah-member", namespace="team", pgcluster="first-down", pod="first-down-0"}', values: 0x20}
      - {series: 'howdah_archive_pending_age_seconds{job="howdah-member", namespace="team", pgcluster="first-down", pod="first-down-0"}', values: 0+60x20}
      - {series: 'howdah_backup_up_to_date{job="howdah-member", namespace="team", pgcluster="first-down", pod="first-down-0"}', values: 0x20}
      - {series: 'howdah_backup_up_to_date{job="howdah-member", namespace="team", pgcluster="first-down", pod="first-down-0", repository="second"}', values: 1x20}
      - {series: 'pg_replication_is_replica{job="howdah-member", namespace="team", pgcluster="second-down", pod="second-down-0"}', values: 0x20}
      - {series: 'howdah_archive_pending_age_seconds{job="howdah-member", namespace="team", pgcluster="second-down", pod="second-down-0"}', values: 0+60x20}
      - {series: 'howdah_backup_up_to_date{job="howdah-member", namespace="team", pgcluster="second-down", pod="second-down-0"}', values: 1x20}
      - {series: 'howdah_backup_up_to_date{job="howdah-member", namespace="team", pgcluster="second-down", pod="second-down-0", repository="second"}', values: 0x20}
      - {series: 'pg_replication_is_replica{job="howdah-member", namespace="team", pgcluster="both-down", pod="both-down-0"}', values: 0x20}
      - {series: 'howdah_archive_pending_age_seconds{job="howdah-member", namespace="team", pgcluster="both-down", pod="both-down-0"}', values: 0+60x20}
      - {series: 'howdah_backup_up_to_date{job="howdah-member", namespace="team", pgcluster="both-down", pod="both-down-0"}', values: 0x20}
      - {series: 'howdah_backup_up_to_date{job="howdah-member", namespace="team", pgcluster="both-down", pod="both-down-0", repository="second"}', values: 0x20}
    promql_expr_test:
      - eval_time: 15m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahArchivingStalled", alertstate="firing", severity="critical", namespace="team", pgcluster="both-down"}'}

  - name: one of two operators in a namespace has no leader
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'up{job="howdah-operator", namespace="howdah-system", operator="team", pod="c"}', values: 1x90}
      - {series: 'howdah_operator_leader{job="howdah-operator", namespace="howdah-system", operator="team", pod="c"}', values: 1 0x20}
    promql_expr_test:
      - eval_time: 5m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 6m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahOperatorDown", alertstate="firing", severity="warning", namespace="howdah-system", operator="team"}'}

  - name: controllers that wait or hang, on the leader only
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'howdah_operator_controller_started{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a", controller="pgbackup"}', values: 0x90}
      - {series: 'howdah_operator_controller_started{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a", controller="pgcluster"}', values: 1x90}
      - {series: 'workqueue_depth{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a", name="pgcluster"}', values: 5x90}
      - {series: 'workqueue_work_duration_seconds_count{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a", name="pgcluster"}', values: 7x90}
      - {series: 'workqueue_depth{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a", name="pgdatabase"}', values: 5x90}
      - {series: 'workqueue_work_duration_seconds_count{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a", name="pgdatabase"}', values: 0+9x90}
      - {series: 'workqueue_depth{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="b", name="census"}', values: 5x90}
      - {series: 'workqueue_work_duration_seconds_count{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="b", name="census"}', values: 0x90}
    promql_expr_test:
      - eval_time: 17m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahControllerStalled", alertstate="firing", severity="warning", namespace="howdah-system", operator="howdah", controller="pgbackup"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahControllerStalled", alertstate="firing", severity="warning", namespace="howdah-system", operator="howdah", controller="pgcluster"}'}

  - name: the operator is degraded
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'howdah_operator_condition{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a", type="Degraded", status="True", reason="CRDsFailed"}', values: 1x90}
      - {series: 'howdah_operator_condition{job="howdah-operator", namespace="howdah-system", operator="team", pod="c", type="Degraded", status="False", reason="AsExpected"}', values: 1x90}
    promql_expr_test:
      - eval_time: 14m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 15m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahOperatorDegraded", alertstate="firing", severity="warning", namespace="howdah-system", operator="howdah"}'}

  - name: conflicts are no failures
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'rest_client_requests_total{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a", code="200"}', values: 0+10x20}
      - {series: 'rest_client_requests_total{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="a", code="<error>"}', values: 0+10x20}
      - {series: 'rest_client_requests_total{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="b", code="200"}', values: 0+10x20}
      - {series: 'rest_client_requests_total{job="howdah-operator", namespace="howdah-system", operator="howdah", pod="b", code="409"}', values: 0+10x20}
    promql_expr_test:
      - eval_time: 17m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahAPIRequestsFailing", alertstate="firing", severity="warning", namespace="howdah-system", pod="a"}'}

  - name: poolers are down, queue or fill up, and one only pauses for a switchover
    interval: 1m
    input_series:
      - *operator
      - *leader
      - {series: 'up{job="howdah-pooler", namespace="team", pod="gone"}', values: 0x20}
      - {series: 'up{job="howdah-pooler", namespace="team", pod="hung"}', values: 1x20}
      - {series: 'pgbouncer_up{job="howdah-pooler", namespace="team", pod="hung"}', values: 0x20}
      - {series: 'up{job="howdah-pooler", namespace="team", pod="well"}', values: 1x20}
      - {series: 'pgbouncer_up{job="howdah-pooler", namespace="team", pod="well"}', values: 1x20}
      - {series: 'pgbouncer_pools_client_maxwait_seconds{job="howdah-pooler", namespace="team", pod="stuck", database="app", user="app"}', values: 30x20}
      - {series: 'pgbouncer_pools_client_maxwait_seconds{job="howdah-pooler", namespace="team", pod="well", database="app", user="app"}', values: 0 0 4 0x17}
      - {series: 'pgbouncer_stats_totals_client_wait_seconds_total{job="howdah-pooler", namespace="team", pod="busy", database="app"}', values: 0+600x20}
      - {series: 'pgbouncer_stats_totals_client_wait_seconds_total{job="howdah-pooler", namespace="team", pod="well", database="app"}', values: 0 0 0 900x17}
      - {series: 'pgbouncer_used_clients{job="howdah-pooler", namespace="team", pod="full"}', values: 950x20}
      - {series: 'pgbouncer_config_max_client_connections{job="howdah-pooler", namespace="team", pod="full"}', values: 1000x20}
      - {series: 'pgbouncer_used_clients{job="howdah-pooler", namespace="team", pod="well"}', values: 800x20}
      - {series: 'pgbouncer_config_max_client_connections{job="howdah-pooler", namespace="team", pod="well"}', values: 1000x20}
    promql_expr_test:
      - eval_time: 4m
        expr: ALERTS{alertstate="firing"}
        exp_samples: []
      - eval_time: 8m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahPoolerDown", alertstate="firing", severity="warning", namespace="team", pod="gone"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahPoolerDown", alertstate="firing", severity="warning", namespace="team", pod="hung"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahPoolerClientsWaiting", alertstate="firing", severity="warning", namespace="team", pod="stuck", database="app"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahPoolerClientsWaiting", alertstate="firing", severity="warning", namespace="team", pod="busy", database="app"}'}
          - {value: 1, labels: 'ALERTS{alertname="HowdahPoolerClientsNearLimit", alertstate="firing", severity="warning", namespace="team", pod="full"}'}

  - name: the operator is gone altogether
    interval: 1m
    input_series: []
    promql_expr_test:
      - eval_time: 5m
        expr: ALERTS{alertstate="firing"}
        exp_samples:
          - {value: 1, labels: 'ALERTS{alertname="HowdahOperatorDown", alertstate="firing", severity="warning", job="howdah-operator"}'}
