-- `fleet init` runs this after the migrations, with the name of the hosts' group role in the setting hermes_sre.group.
-- Every host reads every table. In a table with a `host` column, it also writes the rows that bear its own name.
-- A `written_at` column always takes the database's clock.

CREATE OR REPLACE FUNCTION hermes_sre.set_written_at() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.written_at := pg_catalog.clock_timestamp();
    RETURN NEW;
END $$;

DO $$
DECLARE
    members text := current_setting('hermes_sre.group');
    own_row text := 'host = (SELECT name FROM hermes_sre.hosts WHERE role = current_user)';
    t regclass;
BEGIN
    IF NOT EXISTS (SELECT FROM pg_roles WHERE rolname = members) THEN
        EXECUTE format('CREATE ROLE %I NOLOGIN', members);
    END IF;
    IF NOT has_database_privilege(members, current_database(), 'CONNECT') THEN
        EXECUTE format('GRANT CONNECT ON DATABASE %I TO %I', current_database(), members);
    END IF;
    EXECUTE format('GRANT USAGE ON SCHEMA hermes_sre TO %I', members);
    EXECUTE format('GRANT SELECT ON ALL TABLES IN SCHEMA hermes_sre TO %I', members);

    FOR t IN SELECT c.oid FROM pg_class c JOIN pg_attribute a ON a.attrelid = c.oid
        WHERE c.relnamespace = 'hermes_sre'::regnamespace AND c.relkind = 'r' AND a.attname = 'host'
    LOOP
        -- These statements lock the table, so they run only once for each.
        IF NOT (SELECT relrowsecurity FROM pg_class WHERE oid = t) THEN
            EXECUTE format('ALTER TABLE %s ENABLE ROW LEVEL SECURITY', t);
            EXECUTE format('CREATE POLICY read_all ON %s FOR SELECT USING (true)', t);
            EXECUTE format('CREATE POLICY insert_own ON %s FOR INSERT WITH CHECK (%s)', t, own_row);
            EXECUTE format('CREATE POLICY update_own ON %s FOR UPDATE USING (%s)', t, own_row);
            EXECUTE format('CREATE POLICY delete_own ON %s FOR DELETE USING (%s)', t, own_row);
            IF EXISTS (SELECT FROM pg_attribute WHERE attrelid = t AND attname = 'written_at') THEN
                EXECUTE format('CREATE TRIGGER written_at BEFORE INSERT OR UPDATE ON %s '
                    'FOR EACH ROW EXECUTE FUNCTION hermes_sre.set_written_at()', t);
            END IF;
        END IF;
        EXECUTE format('GRANT INSERT, UPDATE, DELETE ON %s TO %I', t, members);
    END LOOP;

    -- Roles outlast a database that is recreated or restored. Each one's comment names its host, whose URL so stays good.
    INSERT INTO hermes_sre.hosts (name, role)
    SELECT DISTINCT name, r.rolname FROM pg_auth_members m JOIN pg_roles r ON r.oid = m.member,
        substring(shobj_description(r.oid, 'pg_authid') FROM '^hermes-sre host (.+)$') name
    WHERE m.roleid = (SELECT oid FROM pg_roles WHERE rolname = members) AND name IS NOT NULL
    ON CONFLICT DO NOTHING;
END $$;
