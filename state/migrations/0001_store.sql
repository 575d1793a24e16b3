-- One row for each file that a state directory would hold. data is bytea and not jsonb,
-- so that unknown keys, key order and unreadable records survive byte for byte.
CREATE TABLE clawrun.entries (
    project  text COLLATE "C" NOT NULL,
    folder   text COLLATE "C" NOT NULL,
    name     text COLLATE "C" NOT NULL,
    data     bytea NOT NULL,
    -- A random number, so that a row that is deleted and made again is never taken for the old one.
    version  bigint NOT NULL,
    modified timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (project, folder, name)
);

CREATE TABLE clawrun.leases (
    project    text COLLATE "C" NOT NULL,
    folder     text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    token      text NOT NULL,
    holder     jsonb NOT NULL DEFAULT '{}',
    renewal_ms bigint NOT NULL DEFAULT 0,
    renewed_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    -- Set once someone was refused this lease. Only then does its release notify,
    -- because transactions that notify commit one at a time.
    wanted     boolean NOT NULL DEFAULT false,
    PRIMARY KEY (project, folder, name)
) WITH (fillfactor = 50);

-- The outcome of each writer's latest write. A writer whose reply was lost sends the
-- same write again, and is told the outcome in place of a second write.
CREATE TABLE clawrun.receipts (
    writer  text COLLATE "C" PRIMARY KEY,
    serial  bigint NOT NULL,
    outcome text NOT NULL DEFAULT 'done',
    day     date NOT NULL DEFAULT current_date
) WITH (fillfactor = 50);
CREATE INDEX ON clawrun.receipts (day);

-- Does all of a write or none of it. It returns 'done', 'lease' if the lease is not as
-- the writer saw it, or 'conflict' if an entry is not. Rows are locked in one order:
-- the receipt, the lease, and the entries by name.
CREATE FUNCTION clawrun.write(
    p_writer text, p_serial bigint, p_project text, p_lease jsonb, p_version bigint,
    p_folders text[], p_names text[], p_expected bigint[], p_data bytea[]
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    v_folder text COLLATE "C" := p_lease->>'folder';
    v_name   text COLLATE "C" := p_lease->>'name';
    v_wanted boolean;
    v_entry  record;
BEGIN
    INSERT INTO clawrun.receipts AS r (writer, serial) VALUES (p_writer, p_serial)
    ON CONFLICT (writer) DO UPDATE SET serial = p_serial, outcome = DEFAULT, day = DEFAULT WHERE r.serial < p_serial;
    IF NOT FOUND THEN
        RETURN (SELECT outcome FROM clawrun.receipts WHERE writer = p_writer);
    END IF;

    BEGIN
        IF v_name IS NOT NULL THEN
            IF p_lease ? 'expectToken' THEN
                PERFORM FROM clawrun.leases
                WHERE project = p_project AND folder = v_folder AND name = v_name AND token = p_lease->>'expectToken'
                  AND renewed_at = coalesce((p_lease->>'expectRenewedAt')::timestamptz, renewed_at)
                FOR UPDATE;
            ELSE
                -- Only a row can be locked, so a lease that must be free gets one.
                INSERT INTO clawrun.leases (project, folder, name, token) VALUES (p_project, v_folder, v_name, '')
                ON CONFLICT DO NOTHING;
            END IF;
            IF NOT FOUND THEN
                RAISE SQLSTATE 'CL001' USING MESSAGE = 'lease';
            END IF;
        END IF;

        -- expected is 0 for an entry that must be absent, and null for any. Null data deletes.
        FOR v_entry IN
            SELECT * FROM unnest(p_folders, p_names, p_expected, p_data) AS e (folder, name, expected, data)
        LOOP
            IF v_entry.data IS NULL THEN
                DELETE FROM clawrun.entries
                WHERE project = p_project AND folder = v_entry.folder AND name = v_entry.name
                  AND version = coalesce(v_entry.expected, version);
            ELSIF v_entry.expected = 0 THEN
                INSERT INTO clawrun.entries (project, folder, name, data, version)
                VALUES (p_project, v_entry.folder, v_entry.name, v_entry.data, p_version) ON CONFLICT DO NOTHING;
            ELSE
                UPDATE clawrun.entries SET data = v_entry.data, version = p_version, modified = DEFAULT
                WHERE project = p_project AND folder = v_entry.folder AND name = v_entry.name AND version = v_entry.expected;
            END IF;
            IF NOT FOUND AND v_entry.expected IS NOT NULL THEN
                RAISE SQLSTATE 'CL001' USING MESSAGE = 'conflict';
            END IF;
        END LOOP;

        IF p_lease->>'action' = 'take' THEN
            UPDATE clawrun.leases
            SET token = p_lease->>'token', holder = p_lease->'holder', renewal_ms = (p_lease->>'renewalMs')::bigint, renewed_at = DEFAULT
            WHERE project = p_project AND folder = v_folder AND name = v_name;
        ELSIF p_lease->>'action' = 'drop' THEN
            DELETE FROM clawrun.leases WHERE project = p_project AND folder = v_folder AND name = v_name
            RETURNING wanted INTO v_wanted;
            IF v_wanted THEN
                PERFORM pg_notify('clawrun_leases', p_project);
            END IF;
        END IF;
    EXCEPTION WHEN SQLSTATE 'CL001' THEN
        UPDATE clawrun.receipts SET outcome = SQLERRM WHERE writer = p_writer;
        RETURN SQLERRM;
    END;
    RETURN 'done';
END
$$;
