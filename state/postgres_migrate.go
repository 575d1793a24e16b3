package state

import (
	"context"
	"embed"
	"fmt"
	"io/fs"
	"strings"

	"github.com/jackc/pgx/v5"
)

// migrations holds the schema's versions in order: the first file is version 1.
// A file that was released is never changed.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrationPrelude makes replicas that start together take turns. The lock belongs to the
// transaction, as a pooler needs. The timeout keeps a migration that waits for a table from
// holding up all who queue behind it. The schema is looked for first, because IF NOT EXISTS
// needs the right to create one even where it exists.
const migrationPrelude = `
BEGIN ISOLATION LEVEL READ COMMITTED;
SELECT pg_advisory_xact_lock(7164208212675146752);
SET LOCAL lock_timeout = '2s';
DO $prelude$ BEGIN
	IF NOT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = 'clawrun') THEN
		CREATE SCHEMA clawrun;
	END IF;
	CREATE TABLE IF NOT EXISTS clawrun.migrations (version integer PRIMARY KEY, applied_at timestamptz NOT NULL DEFAULT now());
END $prelude$;`

const migrationStep = `
DO $step$ BEGIN
	IF NOT EXISTS (SELECT FROM clawrun.migrations WHERE version = %[1]d) THEN
		EXECUTE $migration$%[2]s$migration$;
		INSERT INTO clawrun.migrations (version) VALUES (%[1]d);
	END IF;
END $step$;`

// migrate sends all that is pending as one message. A migration library would hold its lock
// between messages, where a replica that is paused keeps every other from starting.
func migrate(ctx context.Context, conn *pgx.Conn) error {
	steps, err := pendingMigrations(ctx, conn)
	if err != nil || len(steps) == 0 {
		return err
	}
	err = conn.PgConn().Exec(ctx, migrationPrelude+strings.Join(steps, "")+"COMMIT;").Close()
	if hasCode(err, codeNotPermitted) {
		return fmt.Errorf("create the tables: %w; grant the user CREATE on the database, or make it the owner of a schema named clawrun", err)
	}
	if err != nil {
		return fmt.Errorf("create the tables: %w", err)
	}
	// A newer program may have had its turn first.
	_, err = pendingMigrations(ctx, conn)
	return err
}

// pendingMigrations returns the SQL of each version that the database lacks.
func pendingMigrations(ctx context.Context, conn *pgx.Conn) (steps []string, err error) {
	files, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return nil, err
	}
	var version int
	err = conn.QueryRow(ctx, "SELECT coalesce(max(version), 0) FROM clawrun.migrations", oneMessage).Scan(&version)
	if err != nil && !hasCode(err, codeNoTable) {
		return nil, err
	}
	if version > len(files) {
		return nil, fmt.Errorf("the database has schema version %d, and this program knows only up to %d; upgrade clawrun", version, len(files))
	}
	for i := version; i < len(files); i++ {
		text, err := migrations.ReadFile(files[i])
		if err != nil {
			return nil, err
		}
		steps = append(steps, fmt.Sprintf(migrationStep, i+1, text))
	}
	return steps, nil
}
