---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: howdah
  namespace: howdah-system
  labels:
    app.kubernetes.io/name: howdah
spec:
  groups:
    - name: howdah-clusters
      rules:
        # The operator says so. Where it is down or paused, the members do.
        - alert: HowdahClusterUnavailable
          expr: |-
            (
              max by (namespace, pgcluster) (howdah_pgcluster_condition{type="Available", status="False", reason!~"Hibernating|Hibernated|Resuming|Refreshing|Deleting"})
              and on (namespace, pgcluster) howdah_pgcluster_applied_generation > 0
              unless on (namespace, pgcluster) howdah_pgcluster_phase{phase="Deleting"}
            ) or (
              group by (namespace, pgcluster) (up{job="howdah-member"})
              unless on (namespace, pgcluster) howdah_member_writable == 1
              unless on (namespace, pgcluster) howdah_standby_cluster == 1
              unless on (namespace, pgcluster) howdah_pgcluster_phase{phase!="Paused"}
            )
          for: 1m
          labels:
            severity: critical
          annotations:
            summary: A PostgreSQL cluster cannot commit.
            description: "{{ $labels.namespace }}/{{ $labels.pgcluster }} has no primary that can acknowledge a commit. Run: howdah why pgcluster/{{ $labels.pgcluster }} -n {{ $labels.namespace }}"
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahclusterunavailable
        - alert: HowdahClusterDegraded
          expr: |-
            max by (namespace, pgcluster) (howdah_pgcluster_condition{type="Degraded", status="True"})
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A PostgreSQL cluster is degraded.
            description: "Something is wrong with {{ $labels.namespace }}/{{ $labels.pgcluster }}. Run: howdah why pgcluster/{{ $labels.pgcluster }} -n {{ $labels.namespace }}"
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahclusterdegraded
        - alert: HowdahFailoverNotReady
          expr: |-
            max by (namespace, pgcluster) (howdah_pgcluster_condition{type="FailoverReady", status="False"})
            and on (namespace, pgcluster) howdah_pgcluster_condition{type="Available", status="True"}
            and on (namespace, pgcluster) howdah_pgcluster_applied_generation > 0
            and on (namespace, pgcluster) howdah_pgcluster_members > 1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A PostgreSQL cluster could not fail over.
            description: "{{ $labels.namespace }}/{{ $labels.pgcluster }} serves, but would not heal by itself if it lost its primary."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahfailovernotready
        # By the highest term that any member knows, so one that learns of an election late does not tell of it again.
        # The last line leaves out an earlier cluster of the same name.
        - alert: HowdahFailedOver
          expr: |-
            max by (namespace, pgcluster, cause) (
              max_over_time(howdah_election_term{cause=~"PrimaryCrashed|PrimaryHung|PrimaryUnreachable|VolumesRestored|ForcedPromotion"}[15m])
            ) > on (namespace, pgcluster) group_left ()
            min_over_time((max by (namespace, pgcluster) (howdah_election_term))[15m:30s])
            <= on (namespace, pgcluster) group_left () max by (namespace, pgcluster) (howdah_election_term)
          labels:
            severity: warning
          annotations:
            summary: A PostgreSQL cluster has had a failover.
            description: "{{ $labels.namespace }}/{{ $labels.pgcluster }} held an election in the last 15 minutes, for the cause {{ $labels.cause }}."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahfailedover
        - alert: HowdahDatabaseDegraded
          expr: |-
            max by (namespace, pgdatabase) (howdah_pgdatabase_condition{type="Degraded", status="True"})
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A tenant's database is degraded.
            description: "Something is wrong with {{ $labels.namespace }}/{{ $labels.pgdatabase }}. Run: howdah why pgdatabase/{{ $labels.pgdatabase }} -n {{ $labels.namespace }}"
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahdatabasedegraded
        - alert: HowdahRemoteClusterDegraded
          expr: |-
            max by (namespace, remotepgcluster) (howdah_remotepgcluster_condition{type="Degraded", status!="False"})
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A remote PostgreSQL cluster is degraded or out of reach.
            description: "{{ $labels.namespace }}/{{ $labels.remotepgcluster }} is degraded, or its Kubernetes cluster does not answer."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahremoteclusterdegraded
    - name: howdah-members
      rules:
        - alert: HowdahMemberUnreachable
          expr: |-
            max by (namespace, pgcluster, pod) (up{job="howdah-member"}) == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A member does not answer scrapes.
            description: "Prometheus cannot reach {{ $labels.namespace }}/{{ $labels.pod }}."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahmemberunreachable
        - alert: HowdahMetricsIncomplete
          expr: |-
            max by (namespace, pgcluster, pod) (pg_exporter_last_scrape_error{job="howdah-member"}) == 1
            and on (namespace, pod) howdah_member_ready == 1
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A member cannot read all of its metrics.
            description: "{{ $labels.namespace }}/{{ $labels.pod }} serves, but some of its metrics are missing, and their alerts cannot fire."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahmetricsincomplete
        - alert: HowdahReplicationLagging
          expr: |-
            max by (namespace, pgcluster, member) (howdah_replication_replay_lag_seconds{member!=""}) > 60
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A standby is behind its primary.
            description: "{{ $labels.namespace }}/{{ $labels.member }} replays WAL {{ $value | humanizeDuration }} after it was written."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahreplicationlagging
        - alert: HowdahStandbyClusterLagging
          expr: |-
            max by (namespace, pgcluster) (howdah_standby_lag_seconds) > 300
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A standby cluster is behind its source.
            description: "{{ $labels.namespace }}/{{ $labels.pgcluster }} is {{ $value | humanizeDuration }} behind its source."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahstandbyclusterlagging
        - alert: HowdahVolumeFilling
          expr: |-
            max by (namespace, pgcluster, pod) (1 - howdah_volume_available_bytes / howdah_volume_size_bytes) > 0.85
            or max by (namespace, pgcluster, pod) (
              1 - howdah_volume_available_bytes / howdah_volume_size_bytes > 0.6
              and predict_linear(howdah_volume_available_bytes[1h], 4 * 3600) < 0
            )
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A member's volume is filling up.
            description: "A volume of {{ $labels.namespace }}/{{ $labels.pod }} is {{ $value | humanizePercentage }} full."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahvolumefilling
        - alert: HowdahVolumeAlmostFull
          expr: |-
            max by (namespace, pgcluster, pod) (1 - howdah_volume_available_bytes / howdah_volume_size_bytes) > 0.95
          for: 1m
          labels:
            severity: critical
          annotations:
            summary: A member's volume is almost full.
            description: "A volume of {{ $labels.namespace }}/{{ $labels.pod }} is {{ $value | humanizePercentage }} full. PostgreSQL stops when it has no room."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahvolumealmostfull
        - alert: HowdahConnectionsNearLimit
          expr: |-
            max by (namespace, pgcluster, pod) (howdah_sessions / howdah_sessions_limit) > 0.9
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A member is running out of connections.
            description: "{{ $labels.namespace }}/{{ $labels.pod }} uses {{ $value | humanizePercentage }} of the connections that ordinary roles may have."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahconnectionsnearlimit
        - alert: HowdahTransactionOpenTooLong
          expr: |-
            max by (namespace, pgcluster, pod, datname) (pg_stat_activity_max_tx_duration{job="howdah-member"}) > 3600
            and on (namespace, pod) pg_replication_is_replica == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A transaction has been open for over an hour.
            description: "A transaction in database {{ $labels.datname }} on {{ $labels.namespace }}/{{ $labels.pod }} has been open for {{ $value | humanizeDuration }}."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahtransactionopentoolong
        - alert: HowdahWraparoundNear
          expr: |-
            max by (namespace, pgcluster, datname) (pg_database_wraparound_age_datfrozenxid_seconds{job="howdah-member"}) > 1e9
            or max by (namespace, pgcluster, datname) (pg_database_wraparound_age_datminmxid_seconds{job="howdah-member"}) > 1e9
          for: 15m
          labels:
            severity: critical
          annotations:
            summary: Vacuum is not freezing old rows.
            description: "Database {{ $labels.datname }} of {{ $labels.namespace }}/{{ $labels.pgcluster }} has an ID that is {{ $value | humanize }} old. Writes stop at about 2.1G."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahwraparoundnear
        - alert: HowdahChecksumFailures
          expr: |-
            max by (namespace, pgcluster, pod) (increase(howdah_checksum_failures_total[1h])) > 0
          labels:
            severity: critical
          annotations:
            summary: A member has read a damaged page.
            description: "{{ $labels.namespace }}/{{ $labels.pod }} read a page with a wrong checksum in the last hour."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahchecksumfailures
        # Members' own slots are left out: a member that has lost its slot is cloned again.
        # A slot with no limit is measured against the default one.
        - alert: HowdahSlotFallingBehind
          expr: |-
            max by (namespace, pgcluster, slot_name) (
              (
                pg_replication_slots_pg_wal_lsn_diff{job="howdah-member", slot_name!~"howdah_.*"}
                / (pg_replication_slots_pg_wal_lsn_diff + pg_replication_slot_safe_wal_size_bytes)
                or
                pg_replication_slots_pg_wal_lsn_diff{job="howdah-member", slot_name!~"howdah_.*"}
                / on (namespace, pod) group_left () (
                  max by (namespace, pod) (howdah_volume_size_bytes{volume="wal"}) / 3
                  or max by (namespace, pod) (howdah_volume_size_bytes) / 4
                )
              )
              and on (namespace, pod) pg_replication_is_replica == 0
            ) > 0.5
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: A replication slot holds too much WAL.
            description: "Slot {{ $labels.slot_name }} of {{ $labels.namespace }}/{{ $labels.pgcluster }} will be invalidated, or fill the volume, unless its consumer catches up."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahslotfallingbehind
        - alert: HowdahSlotLost
          expr: |-
            max by (namespace, pgcluster, slot_name) (
              howdah_replication_slot_lost{slot_name!~"howdah_.*"} == 1
              and on (namespace, pod) pg_replication_is_replica == 0
            )
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A replication slot has been invalidated.
            description: "The consumer of slot {{ $labels.slot_name }} of {{ $labels.namespace }}/{{ $labels.pgcluster }} cannot go on from where it was."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahslotlost
    - name: howdah-backups
      rules:
        - alert: HowdahArchivingStalled
          expr: |-
            max by (namespace, pgcluster) (
              howdah_archive_pending_age_seconds
              and on (namespace, pod) pg_replication_is_replica == 0
              unless on (namespace, pod)
                max by (namespace, pod) (howdah_backup_up_to_date) > min by (namespace, pod) (howdah_backup_up_to_date)
            ) > 300
          for: 5m
          labels:
            severity: critical
          annotations:
            summary: WAL is not reaching the archive.
            description: "WAL of {{ $labels.namespace }}/{{ $labels.pgcluster }} has waited {{ $value | humanizeDuration }} to be archived. Nothing since then can be restored."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdaharchivingstalled
        - alert: HowdahBackupFailing
          expr: |-
            max by (namespace, pgcluster) (howdah_pgcluster_condition{type=~"(Backup|SecondBackup|Repository|Drill|Dumps)Degraded", status="True"})
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: Backups or restore drills are failing.
            description: "{{ $labels.namespace }}/{{ $labels.pgcluster }} is not protected as its spec asks. Run: howdah why pgcluster/{{ $labels.pgcluster }} -n {{ $labels.namespace }}"
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahbackupfailing
        - alert: HowdahBackupTooOld
          expr: |-
            time() - max by (namespace, pgcluster, repository) (howdah_backup_last_timestamp_seconds) > 8 * 86400
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The latest backup is over 8 days old.
            description: "The latest backup of {{ $labels.namespace }}/{{ $labels.pgcluster }} ended {{ $value | humanizeDuration }} ago."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahbackuptooold
    - name: howdah-poolers
      rules:
        - alert: HowdahPoolerDown
          expr: |-
            max by (namespace, pod) (up{job="howdah-pooler"}) == 0
            or max by (namespace, pod) (pgbouncer_up{job="howdah-pooler"}) == 0
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A pooler does not answer.
            description: "Pooler {{ $labels.namespace }}/{{ $labels.pod }} cannot be scraped, or its PgBouncer does not answer."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahpoolerdown
        # The first finds a long wait that has not ended, and the second a long queue of short ones.
        - alert: HowdahPoolerClientsWaiting
          expr: |-
            max by (namespace, pod, database) (pgbouncer_pools_client_maxwait_seconds{job="howdah-pooler"}) > 1
            or max by (namespace, pod, database) (rate(pgbouncer_stats_totals_client_wait_seconds_total{job="howdah-pooler"}[2m])) > 5
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: Clients queue for a pooler's server connections.
            description: "Clients of pooler {{ $labels.namespace }}/{{ $labels.pod }} wait for a connection to database {{ $labels.database }}."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahpoolerclientswaiting
        - alert: HowdahPoolerClientsNearLimit
          expr: |-
            max by (namespace, pod) (
              pgbouncer_used_clients{job="howdah-pooler"} / pgbouncer_config_max_client_connections
            ) > 0.9
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: A pooler is about to refuse clients.
            description: "Pooler {{ $labels.namespace }}/{{ $labels.pod }} has {{ $value | humanizePercentage }} of the clients that it accepts."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahpoolerclientsnearlimit
    - name: howdah-operator
      rules:
        - alert: HowdahOperatorDown
          expr: |-
            absent(up{job="howdah-operator"})
            or (group by (namespace, operator) (up{job="howdah-operator"}) unless on (namespace, operator) howdah_operator_leader == 1)
          for: 5m
          labels:
            severity: warning
          annotations:
            summary: No replica of the operator leads.
            description: "Databases serve and fail over without it, but status is stale, edits wait, and no scheduled backup starts."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahoperatordown
        - alert: HowdahOperatorDegraded
          expr: |-
            max by (namespace, operator) (howdah_operator_condition{type="Degraded", status="True"})
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The operator is degraded.
            description: "Operator {{ $labels.namespace }}/{{ $labels.operator }} lacks a right or a CRD, or cannot sync its resources. Run: kubectl get operatorstatus -o wide"
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahoperatordegraded
        # A replica that does not lead fills its queues and never drains them.
        - alert: HowdahControllerStalled
          expr: |-
            max by (namespace, operator, controller) (howdah_operator_controller_started) == 0
            or max by (namespace, operator, controller) (
              label_replace(
                (workqueue_depth{job="howdah-operator"} > 0 and rate(workqueue_work_duration_seconds_count[10m]) == 0),
                "controller", "$1", "name", "(.*)"
              )
              and on (namespace, pod) howdah_operator_leader == 1
            )
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: One of the operator's controllers does no work.
            description: "Controller {{ $labels.controller }} of operator {{ $labels.namespace }}/{{ $labels.operator }} has not started, or finishes no sync."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahcontrollerstalled
        - alert: HowdahAPIRequestsFailing
          expr: |-
            sum by (namespace, pod) (rate(rest_client_requests_total{job="howdah-operator", code=~"5..|429|<error>"}[5m]))
            / sum by (namespace, pod) (rate(rest_client_requests_total{job="howdah-operator"}[5m])) > 0.2
          for: 15m
          labels:
            severity: warning
          annotations:
            summary: The API server fails the operator's requests.
            description: "{{ $value | humanizePercentage }} of the requests of {{ $labels.namespace }}/{{ $labels.pod }} fail."
            runbook_url: https://github.com/howdah-operator/howdah/blob/main/docs/runbooks.md#howdahapirequestsfailing
