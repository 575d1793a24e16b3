package state

import (
	"context"
	"path"
	"time"
)

// backend is where a store keeps things. It deals in keys and bytes, and knows
// nothing of what a record means. Its methods are safe for concurrent use.
type backend interface {
	// get returns what is stored under a key, which may be nothing.
	get(ctx context.Context, k key) (content, error)
	// ids lists a kind, sorted.
	ids(ctx context.Context, of kind) ([]string, error)
	// entries is ids with sizes and times.
	entries(ctx context.Context, of kind) ([]Entry, error)
	// versions is ids with what tells one content from another.
	versions(ctx context.Context, of kind) ([]Version, error)
	// folders lists the folders that hold anything, in no order.
	folders(ctx context.Context) ([]string, error)
	// each calls visit, perhaps concurrently, with the content of every id that is stored.
	each(ctx context.Context, of kind, ids []string, visit func(index int, stored content)) error
	// update applies edits that do not depend on each other. Each is atomic, and
	// all are durable on success.
	update(ctx context.Context, edits []edit) error
	// remove deletes a key. It is no error if there is none.
	remove(ctx context.Context, k key) error
	// touch sets a key's time to now, not durably. It is no error if there is none.
	touch(ctx context.Context, k key) error
	// removeUnchanged deletes a key if its time is still modified, and reports whether it did.
	removeUnchanged(ctx context.Context, k key, modified time.Time) (bool, error)

	// claim takes a lease that is free or stale, and applies subject, if any, with it.
	// It returns the stale lock that it replaced, or a *LockedError.
	claim(ctx context.Context, lease key, runID string, subject func(Holder) edit) (tenure, *LockStatus, error)
	// lock judges one lease. It returns nil if no one has it.
	lock(ctx context.Context, lease key) (*LockStatus, error)
	// clear judges a lease and, if allow agrees, applies subject and removes the lease,
	// all in one step. allow gets nil if no one has the lease.
	clear(ctx context.Context, lease key, allow func(*LockStatus) bool, subject *edit) error
	// watch ticks when a lease may have come free, and closes when ctx ends.
	watch(ctx context.Context) <-chan struct{}

	// sweep removes what killed processes left behind, as far as it can.
	sweep(ctx context.Context, depth sweepDepth)
	// inspect fills in all of Health but the unreadable records.
	inspect(ctx context.Context) (Health, error)
	// path is the file that holds a key, or "" if there is none.
	path(k key) string
	close() error
}

// tick wakes a watcher, unless a tick already waits for it.
func tick(ticks chan<- struct{}) {
	select {
	case ticks <- struct{}{}:
	default:
	}
}

// tenure is one holder's time with one lease. Once the lease has gone to another
// holder or was cleared, renew and commit return ErrLeaseLost and change nothing.
type tenure interface {
	// renew restarts the lease's age. It may run beside commit.
	renew(ctx context.Context) error
	// commit applies edits, of which the lease's own record comes last, and then
	// gives up the lease if release is set. After an error the lease is still held.
	commit(ctx context.Context, edits []edit, release bool) error
	// abandon ends the tenure without a commit. The lease is left to be found stale.
	abandon()
}

// content is what is stored under a key. The zero value means nothing is.
type content struct {
	data []byte
	// flaw says why something that is there has no data, such as a size over the limit.
	flaw error
}

func (c content) exists() bool { return c.data != nil || c.flaw != nil }

// edit is a read-modify-write of one key. A back end that retries calls apply again.
type edit struct {
	key   key
	apply func(old content) (revision, error)
}

// revision is the outcome of an edit. The zero value changes nothing.
type revision struct {
	data []byte
	// setAside, if not nil, has the old content kept under another name, and is told which.
	// Without data, the key is then empty.
	setAside func(name string)
}

type sweepDepth int

const (
	// sweepQuick leaves out the kinds that grow with history.
	sweepQuick sweepDepth = iota
	sweepAll
	// sweepForced also removes what another program may still be using.
	sweepForced
)

// kind is a family of keys. Its parts spell the name that people see.
type kind struct {
	folder, suffix string
	maxBytes       int
}

const (
	maxLockBytes   = 16 << 10
	maxRecordBytes = 32 << 20
	maxBlobBytes   = 256 << 20
)

var (
	kindProject = kind{"", ".json", maxRecordBytes}
	kindFeature = kind{"features", ".json", maxRecordBytes}
	kindFinding = kind{"findings", ".json", maxRecordBytes}
	kindRun     = kind{"runs", ".json", maxRecordBytes}
	kindPatch   = kind{"patches", ".json", maxRecordBytes}

	kindFeatureLease = kind{"locks", ".json", maxLockBytes}
	kindNamedLease   = kind{"leases", ".json", maxLockBytes}
	kindRunLease     = kind{"leases", ".run", maxLockBytes}

	projectKey = key{kindProject, "project"}
)

type key struct {
	kind kind
	id   string
}

// name is the key's path within the store, such as features/feat_1.json.
func (k key) name() string { return path.Join(k.kind.folder, k.id+k.kind.suffix) }
