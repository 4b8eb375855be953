# Exports the view snowflake_status through prometheus-sql-exporter. See docs/monitoring.md.
#
# A query becomes the metric sql_<name>, and each of its values a series with the label "col".
jobs:
  - name: snowflake
    interval: 10s
    # One for each database that issues IDs.
    connections:
      - postgres://monitor@localhost:5432/shop?sslmode=disable
    queries:
      - name: snowflake_state
        help: 1 for the state that the generator is in, and 0 for the others
        labels: [state]
        values: [active]
        query: |
          SELECT known AS state, (known = state)::int AS active
          FROM snowflake_status,
               unnest(ARRAY['ready', 'waiting', 'refusing', 'standby', 'unconfigured']) AS known

      - name: snowflake_info
        help: Always 1, with the generator's configuration as labels
        labels: [worker_id, worker_source, layout]
        values: [info]
        query: |
          SELECT coalesce(worker_id::text, '') AS worker_id, worker_source, layout::text, 1 AS info
          FROM snowflake_status

      - name: snowflake
        help: The figures of snowflake_status. Those that end in _total only grow, until a restart
        values:
          - read_at_seconds
          - clock_behind_seconds
          - layout_left_seconds
          - ids_issued_total
          - sequence_waits_total
          - clock_waits_total
          - clock_refusals_total
          - clock_leaps_total
          - persists_total
          - persist_seconds_total
        query: |
          SELECT date_part('epoch', now()) AS read_at_seconds,
                 date_part('epoch', clock_behind) AS clock_behind_seconds,
                 date_part('epoch', layout_ends_at - now()) AS layout_left_seconds,
                 ids_issued AS ids_issued_total,
                 sequence_waits AS sequence_waits_total,
                 clock_waits AS clock_waits_total,
                 clock_refusals AS clock_refusals_total,
                 clock_leaps AS clock_leaps_total,
                 persists AS persists_total,
                 date_part('epoch', persist_time) AS persist_seconds_total
          FROM snowflake_status

      - name: snowflake_registry
        help: How long IDs would still flow without the registry, and how long when just renewed
        values: [grant_left_seconds, grace_seconds]
        allow_zero_rows: true
        query: |
          SELECT date_part('epoch', registry_until - now()) AS grant_left_seconds,
                 date_part('epoch', current_setting('snowflake.registry_grace')::interval)
                     AS grace_seconds
          FROM snowflake_status
          WHERE registry_until IS NOT NULL
