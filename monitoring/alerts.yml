# Prometheus's alert rules for the metrics of sql-exporter.yml. See docs/monitoring.md.
#
# No rule compares a server's clock with Prometheus's: a wrong clock is what we are looking for.
groups:
  - name: snowflake
    interval: 15s
    rules:
      - alert: SnowflakeRefusing
        expr: sql_snowflake_state{state="refusing"} == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.database }} on {{ $labels.host }} refuses to issue IDs"
          description: Inserts fail. SELECT detail FROM snowflake_status says why.

      - alert: SnowflakeWaiting
        expr: sql_snowflake_state{state="waiting"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.database }} on {{ $labels.host }} keeps callers waiting for IDs"
          description: Inserts hang. SELECT detail FROM snowflake_status says why.

      - alert: SnowflakeUnconfigured
        expr: sql_snowflake_state{state="unconfigured"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.database }} on {{ $labels.host }} has no worker id"
          description: Inserts will fail. Set snowflake.worker_id to one that no other server has.

      # A refusal can begin and end between two scrapes.
      - alert: SnowflakeCallsRefused
        expr: increase(sql_snowflake{col="clock_refusals_total"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.database }} on {{ $labels.host }} refused calls because of its clock"
          description: The server's log has the times. Make the time daemon slew and not step.

      # With on_clock_rollback = continue or switch, nothing else shows it.
      - alert: SnowflakeClockBehind
        expr: sql_snowflake{col="clock_behind_seconds"} > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: >-
            The clock on {{ $labels.host }} is {{ $value | humanizeDuration }} behind the IDs of
            {{ $labels.database }}
          description: Check the time daemon. Either the clock is wrong now, or it was ahead before.

      - alert: SnowflakeClockLeapt
        expr: increase(sql_snowflake{col="clock_leaps_total"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The clock on {{ $labels.host }} leapt forward under {{ $labels.database }}"
          description: If it is wrong now, to set it back will stop IDs until it has caught up.

      # A write begins when half of snowflake.safety_margin is left, by default 0.5 s.
      - alert: SnowflakeSlowPersists
        expr: >-
          rate(sql_snowflake{col="persist_seconds_total"}[5m])
          / ignoring (col) rate(sql_snowflake{col="persists_total"}[5m]) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.database }} on {{ $labels.host }} takes {{ $value | humanizeDuration }}
            to store last_ts
          description: Check the disk. All callers wait once this passes half of safety_margin.

      - alert: SnowflakeLayoutEnding
        expr: sql_snowflake{col="layout_left_seconds"} / (365.25 * 86400) < 5
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: >-
            The layout of {{ $labels.database }} on {{ $labels.host }} ends in
            {{ $value | printf "%.1f" }} years
          description: No ID can be issued after that. Plan the move to another layout.

      # A grant is renewed when three quarters are left. At half, a whole turn has been missed.
      - alert: SnowflakeRegistryGrantLow
        expr: >-
          sql_snowflake_registry{col="grant_left_seconds"}
          < ignoring (col) sql_snowflake_registry{col="grace_seconds"} / 2
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.database }} on {{ $labels.host }} has {{ $value | humanizeDuration }} left
            of its grant from the registry
          description: IDs stop when it runs out. Check the registry; the server's log has the error.

      # The exporter goes on serving its last answer while a query fails or hangs. It reports a
      # failure, but only the standstill of read_at_seconds shows a hang.
      - alert: SnowflakeStatusUnreadable
        expr: >-
          max without (query) (sql_exporter_last_scrape_failed{sql_job="snowflake"}) == 1
          or max without (col) (changes(sql_snowflake{col="read_at_seconds"}[2m])) == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The exporter cannot read the status of {{ $labels.database }} on {{ $labels.host }}"
          description: The other alerts see old figures or none. Check the server and the exporter's log.

      # The exporter is down, or lacks our queries, or Prometheus has no job of this name.
      - alert: SnowflakeScrapeMissing
        expr: >-
          up{job="snowflake"} unless on (job, instance) sql_snowflake{col="read_at_seconds"}
          or absent(up{job="snowflake"})
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: 'No Snowflake metrics come from {{ or $labels.instance "any exporter" }}'
          description: The other alerts cannot fire. Check the exporter and the job "snowflake".
