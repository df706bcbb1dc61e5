-- One row a log. A writer locks it and moves `bytes` in the transaction that adds its blocks. So blocks
-- become visible in order and without gaps, which a sequence would not give.
CREATE TABLE IF NOT EXISTS unstall_logs (
    name       text PRIMARY KEY,
    bytes      bigint NOT NULL DEFAULT 0,
    last_block uuid
);

-- JSON Lines as text, since jsonb refuses \u0000. One append makes one row, or several if it is long.
-- The writer picks `id` at random. It shows whether an append arrived, and whether a log was replaced.
CREATE TABLE IF NOT EXISTS unstall_blocks (
    log        text NOT NULL REFERENCES unstall_logs ON DELETE CASCADE,
    start_byte bigint NOT NULL,
    end_byte   bigint NOT NULL,
    id         uuid NOT NULL CONSTRAINT unstall_blocks_id UNIQUE,
    lines      text NOT NULL,
    PRIMARY KEY (log, start_byte)
);

-- Compressing would take most of a long append's time, under the lock.
ALTER TABLE unstall_blocks ALTER lines SET STORAGE EXTERNAL;

-- For people: one row an event.
CREATE OR REPLACE VIEW unstall_events AS
SELECT log, row_number() OVER (PARTITION BY log ORDER BY start_byte, place) AS line, event
FROM unstall_blocks, unnest(string_to_array(rtrim(lines, E'\n'), E'\n')) WITH ORDINALITY AS _ (event, place);
