-- An estimate of a saving, kept between 0 and a cap. It is NULL if the estimate is.
CREATE OR REPLACE MACRO _saving(estimate_ns, cap_ns) AS
    CASE WHEN isfinite(estimate_ns) THEN greatest(least(estimate_ns, cap_ns), 0)::BIGINT END;

-- The most that a faster Tensor engine can save: the time, less that of the busiest other unit.
CREATE OR REPLACE MACRO _tensor_slack(whole_ns, moving_ns, others_ns) AS
    whole_ns - coalesce(greatest(moving_ns, others_ns), 0);

-- What a finding is about, and on which line; NULL if neither is known.
CREATE OR REPLACE MACRO _place(what, line) AS
    nullif(concat_ws(' at ', what, line), '');
