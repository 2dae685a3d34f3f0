-- What one worker has to itself. A row counts only while apalis.workers has its worker.
CREATE TABLE warrant.holds (
    workspace text COLLATE "C",
    name text COLLATE "C",
    worker text NOT NULL,
    PRIMARY KEY (workspace, name)
);

CREATE TABLE warrant.journals (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    workspace text COLLATE "C" NOT NULL,
    name text COLLATE "C" NOT NULL,
    lines bigint NOT NULL,
    changed timestamptz NOT NULL DEFAULT now(),
    -- What others have asked of the worker that holds it.
    signals text[] NOT NULL DEFAULT '{}',
    UNIQUE (workspace, name)
);

CREATE TABLE warrant.lines (
    journal bigint REFERENCES warrant.journals ON DELETE CASCADE,
    number bigint,
    body text NOT NULL,
    PRIMARY KEY (journal, number)
);

-- After a restart, every worker has a whole timeout in which to come back.
CREATE FUNCTION warrant.is_alive(last_seen timestamptz, seconds float8) RETURNS boolean
LANGUAGE sql STABLE AS $$
    SELECT greatest(last_seen, pg_postmaster_start_time()) > now() - make_interval(secs => seconds)
$$;

-- Adds line number `place`, and makes the journal with its first. A repeat adds nothing.
CREATE FUNCTION warrant.add_line(space text, worker text, run text, place bigint, line text)
RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    own bigint;
BEGIN
    PERFORM warrant.fence(worker);
    IF place = 1 THEN
        INSERT INTO warrant.journals (workspace, name, lines) VALUES (space, run, 1)
        ON CONFLICT DO NOTHING RETURNING id INTO own;
    ELSE
        UPDATE warrant.journals SET lines = place, changed = now()
        WHERE workspace = space AND name = run AND lines = place - 1 RETURNING id INTO own;
    END IF;
    IF own IS NULL THEN
        RETURN EXISTS (
            SELECT FROM warrant.journals JOIN warrant.lines ON journal = id
            WHERE workspace = space AND name = run AND number = place AND body = line
        );
    END IF;
    INSERT INTO warrant.lines VALUES (own, place, line);
    RETURN true;
END $$;
