-- Something skipped, repaired or doubted while loading. Equal issues share a row. Look here before trusting a total.
CREATE TABLE IngestIssue (
    trace_id INTEGER, -- The trace affected; NULL for a file that gave none.
    path VARCHAR, -- The file concerned.
    code VARCHAR, -- Short name of the kind of issue, for filtering.
    severity VARCHAR, -- `info`, `warning` or `error`. The last two mean that data was lost or is in doubt.
    count BIGINT, -- [count] Records or files affected.
    location VARCHAR, -- Where in the file, if known.
    message VARCHAR, -- What happened, in a sentence.
    extra_attributes_json VARCHAR -- Further details, as a JSON object.
);
