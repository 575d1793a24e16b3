package state

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
)

const (
	maxScopeBytes = 512
	// readBatch and writeBatch are how many rows one statement handles.
	readBatch  = 1000
	writeBatch = 250
	// parallelBatches leaves most of the pool to renewals and other stores.
	parallelBatches = 4
)

// postgresBackend keeps one project's store in a database.
//
// It holds no lock between statements. An edit reads a row, is applied here, and is sent
// back in one statement that checks that the row and the lease are still as they were.
// So a process that is paused or cut off, at any point, blocks no other.
type postgresBackend struct {
	database *Database
	project  string
	policy   policy
	retry    retryPolicy
}

func openInDatabase(ctx context.Context, options Options) (*Store, error) {
	scope := options.Project
	if scope == "" || len(scope) > maxScopeBytes || !utf8.ValidString(scope) || strings.ContainsFunc(scope, unicode.IsControl) {
		return nil, fmt.Errorf("%w %.80q: a project's scope is 1 to %d bytes of text on one line", ErrInvalidID, scope, maxScopeBytes)
	}
	options.Dir = ""
	store := newStore(options)
	retry := retryPolicy{patience: options.DatabaseWait, waiting: func() { store.warnings.add(errWaiting) }}
	fallBack(&retry.patience, defaultDatabaseWait)
	database, err := openDatabase(ctx, options.DatabaseURL, retry)
	if err != nil {
		return nil, err
	}
	store.backend = &postgresBackend{database: database, project: scope, policy: store.policy, retry: retry}
	store.answers, store.location = store.backend, fmt.Sprintf("%s (project %s)", database, scope)
	return store, nil
}

var errWaiting = errors.New("the database does not answer; waiting for it")

func (b *postgresBackend) close() error {
	b.database.Close()
	return nil
}

func (b *postgresBackend) path(key) string { return "" }

// fileName is a key's name within its folder.
func (k key) fileName() string { return k.id + k.kind.suffix }

// storable reports whether a text column can hold the key. One that it cannot is never found.
func (k key) storable() bool { return utf8.ValidString(k.kind.folder) && utf8.ValidString(k.id) }

// row is a stored entry. Version 0 means that there is none.
type row struct {
	data    []byte
	version int64
}

// read returns one row for each key.
func (b *postgresBackend) read(ctx context.Context, retry retryPolicy, keys []key) ([]row, error) {
	// OFFSET 0 keeps this to one index lookup for each key, whatever the statistics say.
	const query = `
		SELECT k.position, e.data, e.version
		FROM unnest($2::text[], $3::text[]) WITH ORDINALITY AS k (folder, name, position),
		LATERAL (SELECT data, version FROM clawrun.entries WHERE project = $1 AND folder = k.folder AND name = k.name OFFSET 0) AS e`
	if len(keys) == 0 {
		return nil, nil
	}
	folders, names := make([]string, len(keys)), make([]string, len(keys))
	for i, k := range keys {
		if k.storable() {
			folders[i], names[i] = k.kind.folder, k.fileName()
		}
	}
	found := make([]row, len(keys))
	return found, b.database.try(ctx, retry, func(ctx context.Context, conn *pgx.Conn) error {
		clear(found)
		var (
			position int
			current  row
		)
		rows, _ := conn.Query(ctx, query, b.project, folders, names)
		_, err := pgx.ForEachRow(rows, []any{&position, &current.data, &current.version}, func() error {
			found[position-1] = current
			return nil
		})
		return err
	})
}

func (b *postgresBackend) get(ctx context.Context, k key) (content, error) {
	found, err := b.read(ctx, b.retry, []key{k})
	if err != nil {
		return content{}, err
	}
	return content{data: found[0].data}, nil
}

func (b *postgresBackend) each(ctx context.Context, of kind, ids []string, visit func(int, content)) error {
	batches := slices.Collect(slices.Chunk(ids, readBatch))
	return inParallel(ctx, len(batches), min(parallelBatches, runtime.GOMAXPROCS(0)+1), func(batch int) error {
		keys := make([]key, len(batches[batch]))
		for i, id := range batches[batch] {
			keys[i] = key{of, id}
		}
		found, err := b.read(ctx, b.retry, keys)
		if err != nil {
			return err
		}
		for i, stored := range found {
			if stored.version != 0 {
				visit(batch*readBatch+i, content{data: stored.data})
			}
		}
		return nil
	})
}

func (b *postgresBackend) ids(ctx context.Context, of kind) ([]string, error) {
	query := "SELECT name FROM clawrun.entries WHERE project = $1 AND folder = $2"
	if of == kindFeatureLease || of == kindNamedLease || of == kindRunLease {
		query = "SELECT name FROM clawrun.leases WHERE project = $1 AND folder = $2"
	}
	names, err := selectAll(ctx, b, pgx.RowTo[string], query, b.project, of.folder)
	ids := names[:0]
	for _, name := range names {
		if id, ok := strings.CutSuffix(name, of.suffix); ok {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids, err
}

func (b *postgresBackend) entries(ctx context.Context, of kind) ([]Entry, error) {
	const query = `
		SELECT left(name, length(name) - length($3)) AS id, octet_length(data), modified FROM clawrun.entries
		WHERE project = $1 AND folder = $2 AND right(name, length($3)) = $3 ORDER BY id`
	return selectAll(ctx, b, pgx.RowToStructByPos[Entry], query, b.project, of.folder, of.suffix)
}

func (b *postgresBackend) folders(ctx context.Context) ([]string, error) {
	return selectAll(ctx, b, pgx.RowTo[string], "SELECT DISTINCT folder FROM clawrun.entries WHERE project = $1", b.project)
}

func selectAll[T any](ctx context.Context, b *postgresBackend, scan pgx.RowToFunc[T], query string, args ...any) (values []T, err error) {
	err = b.database.try(ctx, b.retry, func(ctx context.Context, conn *pgx.Conn) (err error) {
		rows, _ := conn.Query(ctx, query, args...)
		values, err = pgx.CollectRows(rows, scan)
		return err
	})
	return values, err
}

// sweep drops the receipts of writers that have been silent for a week.
func (b *postgresBackend) sweep(ctx context.Context, _ sweepDepth) {
	_ = b.database.try(ctx, retryPolicy{}, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "DELETE FROM clawrun.receipts WHERE day < current_date - 7", oneMessage)
		return err
	})
}

// inspect removes an entry and a lease that no id can name, which takes every right that a write needs.
func (b *postgresBackend) inspect(ctx context.Context) (Health, error) {
	nothing := key{kindNamedLease, ".probe"}
	_, err := b.send(ctx, b.retry, write{rows: []rowChange{{key: nothing}}, lease: stepOn(nothing, leaseDrop, nil)})
	return Health{OwnerUID: -1, Writable: err}, nil
}
