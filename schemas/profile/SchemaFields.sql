-- A column of a table, with its type, unit and meaning: the schema in a form that SQL can search.
-- @raw any: Nothing: it describes our tables, whatever the source.
CREATE TABLE SchemaFields (
    table_name VARCHAR, -- The table.
    table_description VARCHAR, -- What a row of that table is.
    field_name VARCHAR, -- The column.
    field_description VARCHAR, -- What the column means.
    field_example VARCHAR, -- A sample value, if one is given.
    field_type VARCHAR, -- The column's type.
    field_required BOOLEAN, -- Whether every row has a value, if stated.
    field_format VARCHAR, -- A refinement of the type, if stated.
    field_unit VARCHAR, -- The column's unit; NULL for names, identifiers and flags.
    field_minimum DOUBLE, -- Lowest valid value, if stated.
    field_maximum DOUBLE, -- Highest valid value, if stated.
    field_enum_values VARCHAR, -- The values allowed, if they are a fixed set.
    trace_id INTEGER, -- NULL: the schema is the same for every trace.
    extra_attributes_json VARCHAR -- Fields of the source record that have no column, as a JSON object.
);
