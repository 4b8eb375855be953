# Run with: promtool test rules alerts_test.yml
#
# "0x3 1x9" is four samples of 0 and ten of 1, "0+5x9" counts in fives, and "_" is no sample.
# A check with no exp_alerts says that the alert does not fire.
rule_files: [alerts.yml]
evaluation_interval: 15s

tests:
  - name: a healthy server raises nothing, whether busy, restarted or idle
    interval: 1m
    input_series:
      - {series: 'up{job="snowflake"}', values: 1x90}
      - {series: 'sql_exporter_last_scrape_failed{sql_job="snowflake"}', values: 0x40 1 0x48}
      - {series: 'sql_snowflake_state{state="ready"}', values: 1x41 0 1x47}
      - {series: 'sql_snowflake_state{state="waiting"}', values: 0x41 1 0x47}
      - {series: 'sql_snowflake_state{state="refusing"}', values: 0x90}
      - {series: 'sql_snowflake_state{state="unconfigured"}', values: 0x90}
      - {series: 'sql_snowflake{job="snowflake", col="read_at_seconds"}', values: 0+60x90}
      - {series: 'sql_snowflake{col="clock_behind_seconds"}', values: 0x90}
      - {series: 'sql_snowflake{col="layout_left_seconds"}', values: 160000000-60x90}
      - {series: 'sql_snowflake{col="clock_refusals_total"}', values: 7x40 0x49}
      - {series: 'sql_snowflake{col="clock_leaps_total"}', values: 1x40 0x49}
      - {series: 'sql_snowflake{col="persists_total"}', values: 0+120x40 0x49}
      - {series: 'sql_snowflake{col="persist_seconds_total"}', values: 0+24x40 0x49}
      - {series: 'sql_snowflake_registry{col="grant_left_seconds"}', values: 120 90x89}
      - {series: 'sql_snowflake_registry{col="grace_seconds"}', values: 120x90}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[90m])', eval_time: 90m}

  - name: each bad state fires once it has lasted, and ends with it
    interval: 15s
    input_series:
      - series: sql_snowflake_state{host="db1", database="shop", state="refusing"}
        values: 0x3 1x7 0x12
      - series: sql_snowflake_state{host="db2", database="shop", state="waiting"}
        values: 1x24
      - series: sql_snowflake_state{host="db3", database="shop", state="unconfigured"}
        values: 1x24
      - series: sql_snowflake_state{host="db4", database="shop", state="standby"}
        values: 1x24
    alert_rule_test:
      - {alertname: SnowflakeRefusing, eval_time: 75s}
      - alertname: SnowflakeRefusing
        eval_time: 90s
        exp_alerts:
          - exp_labels: {severity: critical, host: db1, database: shop, state: refusing}
            exp_annotations:
              summary: shop on db1 refuses to issue IDs
              description: Inserts fail. SELECT detail FROM snowflake_status says why.
      - {alertname: SnowflakeRefusing, eval_time: 3m}
      - {alertname: SnowflakeWaiting, eval_time: 45s}
      - alertname: SnowflakeWaiting
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, host: db2, database: shop, state: waiting}
            exp_annotations:
              summary: shop on db2 keeps callers waiting for IDs
              description: Inserts hang. SELECT detail FROM snowflake_status says why.
      - {alertname: SnowflakeUnconfigured, eval_time: 4m}
      - alertname: SnowflakeUnconfigured
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, host: db3, database: shop, state: unconfigured}
            exp_annotations:
              summary: shop on db3 has no worker id
              description: Inserts will fail. Set snowflake.worker_id to one that no other server has.

  - name: the clock leaps, is set back, and catches up
    interval: 1m
    input_series:
      - series: sql_snowflake{host="db1", database="shop", col="clock_leaps_total"}
        values: 0 1x20
      - series: sql_snowflake{host="db1", database="shop", col="clock_refusals_total"}
        values: 0x2 40 80 120x16
      - series: sql_snowflake{host="db1", database="shop", col="clock_behind_seconds"}
        values: 0x2 150 90 30 0x15
    alert_rule_test:
      - alertname: SnowflakeClockLeapt
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, host: db1, database: shop, col: clock_leaps_total}
            exp_annotations:
              summary: The clock on db1 leapt forward under shop
              description: If it is wrong now, to set it back will stop IDs until it has caught up.
      - {alertname: SnowflakeClockLeapt, eval_time: 12m}
      - {alertname: SnowflakeClockBehind, eval_time: 3m}
      - alertname: SnowflakeClockBehind
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, host: db1, database: shop, col: clock_behind_seconds}
            exp_annotations:
              summary: The clock on db1 is 1m 30s behind the IDs of shop
              description: Check the time daemon. Either the clock is wrong now, or it was ahead before.
      - {alertname: SnowflakeClockBehind, eval_time: 6m}
      - {alertname: SnowflakeCallsRefused, eval_time: 2m}
      - alertname: SnowflakeCallsRefused
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, host: db1, database: shop, col: clock_refusals_total}
            exp_annotations:
              summary: shop on db1 refused calls because of its clock
              description: The server's log has the times. Make the time daemon slew and not step.
      - {alertname: SnowflakeCallsRefused, eval_time: 16m}

  - name: a slow disk
    interval: 1m
    input_series:
      - series: sql_snowflake{host="db1", database="shop", col="persists_total"}
        values: 0+100x20
      - series: sql_snowflake{host="db1", database="shop", col="persist_seconds_total"}
        values: 0+30x20
    alert_rule_test:
      - {alertname: SnowflakeSlowPersists, eval_time: 9m}
      - alertname: SnowflakeSlowPersists
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, host: db1, database: shop}
            exp_annotations:
              summary: shop on db1 takes 300ms to store last_ts
              description: Check the disk. All callers wait once this passes half of safety_margin.

  - name: a layout near its end
    interval: 1m
    input_series:
      - series: sql_snowflake{host="db1", database="shop", col="layout_left_seconds"}
        values: 155000000-60x60
    alert_rule_test:
      - {alertname: SnowflakeLayoutEnding, eval_time: 59m}
      - alertname: SnowflakeLayoutEnding
        eval_time: 1h
        exp_alerts:
          - exp_labels: {severity: warning, host: db1, database: shop, col: layout_left_seconds}
            exp_annotations:
              summary: The layout of shop on db1 ends in 4.9 years
              description: No ID can be issued after that. Plan the move to another layout.

  - name: the grant runs low, measured against each server's own grace
    interval: 15s
    input_series:
      - series: sql_snowflake_registry{host="db1", database="shop", col="grant_left_seconds"}
        values: 120-15x6 120
      - series: sql_snowflake_registry{host="db1", database="shop", col="grace_seconds"}
        values: 120x7
      - series: sql_snowflake_registry{host="db2", database="shop", col="grant_left_seconds"}
        values: 8x7
      - series: sql_snowflake_registry{host="db2", database="shop", col="grace_seconds"}
        values: 10x7
    alert_rule_test:
      - {alertname: SnowflakeRegistryGrantLow, eval_time: 1m}
      - alertname: SnowflakeRegistryGrantLow
        eval_time: 75s
        exp_alerts:
          - exp_labels: {severity: critical, host: db1, database: shop}
            exp_annotations:
              summary: shop on db1 has 45s left of its grant from the registry
              description: IDs stop when it runs out. Check the registry; the server's log has the error.
      - {alertname: SnowflakeRegistryGrantLow, eval_time: 105s}

  - name: queries fail on db1 and hang on db2; db3 answers, though its clock steps back
    interval: 30s
    input_series:
      - series: sql_exporter_last_scrape_failed{sql_job="snowflake", host="db1", database="shop", query="snowflake"}
        values: 1x10
      - series: sql_snowflake{sql_job="snowflake", host="db1", database="shop", col="read_at_seconds"}
        values: 9000x10
      - series: sql_snowflake{sql_job="snowflake", host="db2", database="shop", col="read_at_seconds"}
        values: 9000 9030x9
      - series: sql_snowflake{sql_job="snowflake", host="db3", database="shop", col="read_at_seconds"}
        values: 9000 5400+30x9
    alert_rule_test:
      - {alertname: SnowflakeStatusUnreadable, eval_time: 105s}
      - alertname: SnowflakeStatusUnreadable
        eval_time: 2m
        exp_alerts:
          - &db1_unreadable
            exp_labels: {severity: warning, sql_job: snowflake, host: db1, database: shop}
            exp_annotations:
              summary: The exporter cannot read the status of shop on db1
              description: &unreadable The other alerts see old figures or none. Check the server and the exporter's log.
      - alertname: SnowflakeStatusUnreadable
        eval_time: 5m
        exp_alerts:
          - *db1_unreadable
          - exp_labels: {severity: warning, sql_job: snowflake, host: db2, database: shop}
            exp_annotations:
              summary: The exporter cannot read the status of shop on db2
              description: *unreadable

  - name: one exporter is down, one lacks our queries, and one is well
    interval: 1m
    input_series:
      - {series: 'up{job="snowflake", instance="db1:9237"}', values: 0x3}
      - {series: 'up{job="snowflake", instance="db2:9237"}', values: 1x3}
      - {series: 'up{job="snowflake", instance="db3:9237"}', values: 1x3}
      - series: sql_snowflake{job="snowflake", instance="db3:9237", col="read_at_seconds"}
        values: 0+60x3
    alert_rule_test:
      - {alertname: SnowflakeScrapeMissing, eval_time: 1m}
      - alertname: SnowflakeScrapeMissing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: snowflake, instance: "db1:9237"}
            exp_annotations:
              summary: No Snowflake metrics come from db1:9237
              description: &missing The other alerts cannot fire. Check the exporter and the job "snowflake".
          - exp_labels: {severity: warning, job: snowflake, instance: "db2:9237"}
            exp_annotations:
              summary: No Snowflake metrics come from db2:9237
              description: *missing

  - name: Prometheus has no such job
    interval: 1m
    alert_rule_test:
      - alertname: SnowflakeScrapeMissing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, job: snowflake}
            exp_annotations:
              summary: No Snowflake metrics come from any exporter
              description: *missing
