-- The tables of `serve`. River makes its own beside them when a server starts.
CREATE TABLE clawrun.server_runs (
    id          text COLLATE "C" PRIMARY KEY,
    -- The digest of the idempotency key, if there was one.
    key         text COLLATE "C" UNIQUE,
    repo        text COLLATE "C" NOT NULL,
    pull        text COLLATE "C" NOT NULL,
    status      text NOT NULL,
    finished_at timestamptz,
    record      text NOT NULL,
    -- A random number, by which a writer whose reply was lost knows its own write.
    version     bigint NOT NULL DEFAULT 0,
    -- The one River job that stands for the run. A rescue replaces it.
    job_id      bigint NOT NULL,
    last_seq    bigint NOT NULL DEFAULT 0
) WITH (fillfactor = 70);
CREATE INDEX ON clawrun.server_runs (repo, id) WHERE finished_at IS NULL;
CREATE INDEX ON clawrun.server_runs (status, id);

CREATE TABLE clawrun.server_events (
    run_id text COLLATE "C" NOT NULL REFERENCES clawrun.server_runs ON DELETE CASCADE,
    seq    bigint NOT NULL,
    event  text NOT NULL,
    -- With its digest, an event that is sent again adds nothing.
    digest text COLLATE "C" NOT NULL,
    PRIMARY KEY (run_id, seq),
    UNIQUE (run_id, digest)
);

-- One row for each call to a reviewer that is in flight or waits to be.
CREATE TABLE clawrun.server_calls (
    owner   text COLLATE "C" NOT NULL,
    ticket  bigint NOT NULL,
    repo    text COLLATE "C" NOT NULL,
    granted boolean NOT NULL,
    place   bigint GENERATED ALWAYS AS IDENTITY,
    seen_at timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (owner, ticket)
) WITH (fillfactor = 50);

-- A replica declares all its calls, and learns which of them may go ahead. So a repeat does no
-- harm, and a replica that was taken for dead puts its own rows right. A free slot goes to the
-- repository that holds the fewest. It is one statement, so a paused replica holds no lock.
CREATE FUNCTION clawrun.share_calls(
    p_owner text, p_tickets bigint[], p_repos text[], p_granted boolean[], p_limit integer, p_stale_ms bigint
) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE
    v_free integer;
BEGIN
    PERFORM set_config('synchronous_commit', 'off', true);
    PERFORM pg_advisory_xact_lock(7164208212675146753);
    DELETE FROM clawrun.server_calls
    WHERE CASE WHEN owner = p_owner THEN ticket <> ALL (p_tickets)
               ELSE seen_at < clock_timestamp() - p_stale_ms * interval '1 millisecond' END;
    INSERT INTO clawrun.server_calls AS c (owner, ticket, repo, granted)
    SELECT p_owner, * FROM unnest(p_tickets, p_repos, p_granted)
    ON CONFLICT (owner, ticket) DO UPDATE SET seen_at = DEFAULT, granted = c.granted OR excluded.granted
    WHERE c.seen_at < clock_timestamp() - interval '100 milliseconds';

    SELECT p_limit - count(*) INTO v_free FROM clawrun.server_calls WHERE granted;
    UPDATE clawrun.server_calls SET granted = true WHERE (owner, ticket) IN (
        SELECT owner, ticket FROM (
            SELECT *, row_number() OVER (PARTITION BY repo ORDER BY granted DESC, place) AS share
            FROM clawrun.server_calls
            -- A waiter that has gone quiet would only sit on its slot.
            WHERE granted OR seen_at > clock_timestamp() - interval '2 seconds'
        ) AS ranked WHERE NOT granted ORDER BY share, place LIMIT greatest(v_free, 0)
    );
    RETURN ARRAY(SELECT ticket FROM clawrun.server_calls WHERE owner = p_owner AND granted);
END
$$;
