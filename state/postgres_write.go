package state

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
)

// oneMessage is the mode of every statement that takes a lock. The server has all of it before
// it starts, and commits without waiting for more. In the extended protocol, a connection
// that went silent just before its last message would keep its locks.
const oneMessage = pgx.QueryExecModeSimpleProtocol

const (
	// maxWriteBytes keeps a statement, in which a byte takes two, well inside the server's limit of 1 GiB on a buffer.
	maxWriteBytes = 128 << 20
	// slowestBytesPerSecond is the pace below which a large write is taken for a dead connection.
	slowestBytesPerSecond = 1 << 20
)

var errWriteTooLarge = errors.New("a database takes at most 128 MiB in one write")

// write is one transaction: see the function clawrun.write in the migrations.
type write struct {
	lease *leaseStep
	rows  []rowChange
	// afterwards is what to tell the edits once the write is done.
	afterwards []func()
}

type rowChange struct {
	key key
	// expected is the version that the row must have: 0 for no row, and nil for any.
	expected *int64
	// data is nil to delete the row.
	data []byte
}

type outcome string

const (
	outcomeDone         outcome = "done"
	outcomeLeaseChanged outcome = "lease"
	outcomeConflict     outcome = "conflict"
)

func (b *postgresBackend) update(ctx context.Context, edits []edit) error {
	batches := slices.Collect(slices.Chunk(edits, writeBatch))
	return inParallel(ctx, len(batches), parallelBatches, func(i int) error { return b.updateBatch(ctx, batches[i]) })
}

func (b *postgresBackend) updateBatch(ctx context.Context, edits []edit) error {
	retry := b.retry
	if edits[0].key.kind.folder == string(Answers) {
		// An answer is paid for, so only the caller may give up on it.
		retry.patience = forever
	}
	for conflicts := 0; ; conflicts++ {
		result, err := b.apply(ctx, retry, nil, edits)
		if result == outcomeDone || err != nil && (len(edits) == 1 || !errors.Is(err, errWriteTooLarge)) {
			return err
		}
		if half := len(edits) / 2; half > 0 {
			// One busy or large row must not hold back the rest.
			if err := b.updateBatch(ctx, edits[:half]); err != nil {
				return err
			}
			edits = edits[half:]
		} else if err := afterConflict(ctx, conflicts); err != nil {
			return err
		}
	}
}

// afterConflict spreads out writers that race for a row. One of them has won, so all finish in the end.
func afterConflict(ctx context.Context, conflicts int) error {
	return pause(ctx, time.Millisecond, min(conflicts, 7))
}

func (b *postgresBackend) remove(ctx context.Context, k key) error {
	if !k.storable() {
		return nil
	}
	_, err := b.send(ctx, b.retry, write{rows: []rowChange{{key: k}}})
	return err
}

func (b *postgresBackend) touch(ctx context.Context, k key) error {
	if !k.storable() {
		return nil
	}
	return b.database.try(ctx, b.retry, func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "UPDATE clawrun.entries SET modified = DEFAULT"+whereKey+withoutSync, oneMessage,
			b.project, k.kind.folder, k.fileName())
		return err
	})
}

func (b *postgresBackend) removeUnchanged(ctx context.Context, k key, modified time.Time) (removed bool, err error) {
	err = b.database.try(ctx, b.retry, func(ctx context.Context, conn *pgx.Conn) error {
		tag, err := conn.Exec(ctx, "DELETE FROM clawrun.entries"+whereKey+" AND modified = $4", oneMessage,
			b.project, k.kind.folder, k.fileName(), modified)
		removed = tag.RowsAffected() > 0
		return err
	})
	return removed, err
}

// apply makes one attempt at some edits and a step on a lease, all or nothing.
func (b *postgresBackend) apply(ctx context.Context, retry retryPolicy, lease *leaseStep, edits []edit) (outcome, error) {
	keys := make([]key, len(edits))
	for i, e := range edits {
		keys[i] = e.key
	}
	found, err := b.read(ctx, retry, keys)
	if err != nil {
		return "", err
	}
	w := write{lease: lease}
	for i, e := range edits {
		if err := w.add(e, found[i]); err != nil {
			return "", err
		}
	}
	if len(w.rows) == 0 && lease.changesNothing() {
		return outcomeDone, nil
	}
	result, err := b.send(ctx, retry, w)
	if result == outcomeDone {
		for _, tell := range w.afterwards {
			tell()
		}
	}
	return result, err
}

// add applies an edit to what is stored, or to what an earlier edit made of the same key.
func (w *write) add(e edit, stored row) error {
	earlier := slices.IndexFunc(w.rows, func(change rowChange) bool { return change.key == e.key })
	if earlier >= 0 {
		stored.data = w.rows[earlier].data
	}
	next, err := e.apply(content{data: stored.data})
	switch {
	case err != nil:
		return err
	case next.setAside != nil && stored.data != nil:
		name := strings.ReplaceAll(e.key.name(), "/", "-") + "." + NewRunID()
		aside := key{kind{folder: asideFolder}, name}
		w.rows = append(w.rows, rowChange{key: aside, expected: new(int64), data: stored.data})
		w.afterwards = append(w.afterwards, func() { next.setAside(aside.name()) })
	case next.data == nil:
		return nil
	}
	if earlier >= 0 {
		w.rows[earlier].data = next.data
	} else {
		w.rows = append(w.rows, rowChange{key: e.key, expected: &stored.version, data: next.data})
	}
	return nil
}

// send does a write exactly once, however often it has to be sent.
func (b *postgresBackend) send(ctx context.Context, retry retryPolicy, w write) (outcome, error) {
	const query = "SELECT clawrun.write($1, $2, $3, $4::jsonb, $5, $6::text[], $7::text[], $8::bigint[], $9::bytea[])"
	slices.SortFunc(w.rows, func(a, b rowChange) int {
		return cmp.Or(cmp.Compare(a.key.kind.folder, b.key.kind.folder), cmp.Compare(a.key.fileName(), b.key.fileName()))
	})
	var (
		folders, names []string
		expected       []*int64
		data           [][]byte
		size           int
	)
	for _, change := range w.rows {
		if !change.key.storable() {
			return "", notStorable(change.key)
		}
		folders, names = append(folders, change.key.kind.folder), append(names, change.key.fileName())
		expected, data = append(expected, change.expected), append(data, change.data)
		if size += len(change.data); size > maxWriteBytes {
			return "", fmt.Errorf("write %s: %w", change.key.name(), errWriteTooLarge)
		}
	}
	retry.sending = time.Duration(size/slowestBytesPerSecond) * time.Second
	lease, err := json.Marshal(w.lease)
	if err != nil {
		return "", fmt.Errorf("encode a lease: %w", err)
	}
	from := b.database.writers.next()
	defer b.database.writers.done(from)
	version := 1 + rand.Int64N(math.MaxInt64)
	var result outcome
	err = b.database.try(ctx, retry, func(ctx context.Context, conn *pgx.Conn) error {
		return conn.QueryRow(ctx, query, oneMessage,
			from.id, from.serial, b.project, string(lease), version, folders, names, expected, data).Scan(&result)
	})
	if err != nil {
		return "", err
	}
	b.database.wrote.Store(true)
	return result, nil
}

func notStorable(k key) error {
	return fmt.Errorf("%w %.80q: a database holds only names in UTF-8", ErrInvalidID, k.name())
}

// writer names one write to the database, which keeps a receipt for each id's highest serial.
type writer struct {
	id     string
	serial int64
}

// writers reuses ids, so that there are only as many receipts as there were writes at once.
type writers struct {
	mu   sync.Mutex
	idle []writer
}

func (w *writers) next() writer {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.idle) == 0 {
		return writer{id: randomHex(16), serial: 1}
	}
	last := w.idle[len(w.idle)-1]
	w.idle = w.idle[:len(w.idle)-1]
	return writer{id: last.id, serial: last.serial + 1}
}

func (w *writers) done(used writer) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.idle = append(w.idle, used)
}
