CREATE TABLE warrant.workspaces (
    id text PRIMARY KEY,
    -- The number of its last transaction.
    head bigint NOT NULL DEFAULT 0,
    -- How often text has been forgotten. Each machine then builds its index anew.
    rewrites bigint NOT NULL DEFAULT 0,
    -- A writer that was overtaken, and until when the others wait for it.
    turn text,
    turn_ends timestamptz,
    -- Whether its ledger has moved back to a folder.
    is_closed boolean NOT NULL DEFAULT false
);

CREATE TABLE warrant.transactions (
    workspace text COLLATE "C",
    number bigint,
    id text COLLATE "C" NOT NULL,
    -- What its file would hold.
    body text NOT NULL,
    PRIMARY KEY (workspace, number)
);
-- If the two shared a column, the planner could take either for a workspace that is new to it.
CREATE UNIQUE INDEX ON warrant.transactions ((workspace || '/' || id));

CREATE TABLE warrant.leases (
    workspace text COLLATE "C",
    job text COLLATE "C",
    version bigint NOT NULL,
    body text,
    PRIMARY KEY (workspace, job)
);
CREATE INDEX ON warrant.leases (workspace) WHERE body IS NOT NULL;

CREATE TABLE warrant.notes (
    workspace text COLLATE "C",
    name text COLLATE "C",
    body text NOT NULL,
    PRIMARY KEY (workspace, name)
);

-- Refuses a worker that has been given up. The lock keeps it from being given up until this commits.
CREATE FUNCTION warrant.fence(worker text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    IF worker IS NOT NULL THEN
        PERFORM FROM apalis.workers WHERE id = worker FOR KEY SHARE;
        IF NOT FOUND THEN
            RAISE 'that worker has been given up' USING ERRCODE = 'WR001';
        END IF;
    END IF;
    RETURN true;
END $$;

-- Numbers are given out under the lock on the workspace's row, which is held until the commit. So
-- they have no gaps, and commit in their order.
CREATE FUNCTION warrant.append(
    space text, worker text, writer text, seen bigint, turn_seconds float8,
    ids text[], bodies text[], edited_ids text[], edited_bodies text[]
) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    here warrant.workspaces;
    added bigint;
BEGIN
    SELECT * INTO STRICT here FROM warrant.workspaces WHERE id = space FOR NO KEY UPDATE;
    IF seen IS NOT NULL AND here.head <> seen
        AND EXISTS (SELECT FROM warrant.transactions WHERE workspace || '/' || id = space || '/' || ids[1]) THEN
        -- Its first answer was lost.
        RETURN 'written';
    END IF;
    PERFORM warrant.fence(worker);
    IF here.is_closed THEN
        RETURN 'closed';
    ELSIF seen IS NOT NULL AND here.turn <> writer AND here.turn_ends > clock_timestamp() THEN
        SET LOCAL synchronous_commit = off;
        RETURN 'wait';
    ELSIF here.head <> seen THEN
        SET LOCAL synchronous_commit = off;
        UPDATE warrant.workspaces
        SET turn = writer, turn_ends = clock_timestamp() + make_interval(secs => turn_seconds)
        WHERE id = space;
        RETURN 'overtaken';
    END IF;
    INSERT INTO warrant.transactions
    SELECT space, here.head + row_number() OVER (ORDER BY place), new.id, new.body
    FROM unnest(ids, bodies) WITH ORDINALITY AS new(id, body, place)
    WHERE (SELECT true FROM warrant.transactions WHERE workspace || '/' || id = space || '/' || new.id) IS NULL;
    GET DIAGNOSTICS added = ROW_COUNT;
    FOR place IN 1 .. cardinality(edited_ids) LOOP
        UPDATE warrant.transactions SET body = edited_bodies[place]
        WHERE workspace || '/' || id = space || '/' || edited_ids[place];
    END LOOP;
    UPDATE warrant.workspaces
    SET head = head + added, rewrites = rewrites + least(cardinality(edited_ids), 1), turn = NULL
    WHERE id = space;
    RETURN 'written';
END $$;
