-- A framework's spans, each with its side: `device`, `host`, or NULL for an annotation that repeats
-- a host span on the device's track. A gloo collective runs on the host.
CREATE OR REPLACE MACRO _framework_spans() AS TABLE
    SELECT
        *,
        CASE
            WHEN work_class IS NOT NULL AND NOT starts_with(name, 'gloo:') THEN 'device'
            WHEN category IN ('gpu_user_annotation', 'cuda_sync') THEN NULL
            WHEN starts_with(process_name, '/device:') THEN NULL
            ELSE 'host'
        END AS side
    FROM SystemProfileEvents
    WHERE trace_event_source = 'framework';

-- Whether a span's name says that it loads data, as PyTorch's `enumerate(DataLoader)` does.
CREATE OR REPLACE MACRO _is_data_loading(span_name) AS
    regexp_matches(span_name, '(?i)(^|[^a-z])(data[ _]?(load|pipe)|load[ _]?data)');
