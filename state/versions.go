package state

import (
	"context"
	"encoding/binary"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"
)

// Version tells one content of a record from every other.
type Version struct {
	ID string
	// Tag is opaque. It is empty if the store cannot yet be sure that the next write will change it.
	Tag string
}

// Versions returns the version of each record, sorted by id, without reading any.
func (t Table[T]) Versions(ctx context.Context) ([]Version, error) {
	return t.store.backend.versions(ctx, t.kind)
}

// settlingTime exceeds the step of a file system's clock, within which two writes look like one.
const settlingTime = 2 * time.Second

// versions goes by what git's index goes by, and so sees the edits of other programs too.
func (b *fileBackend) versions(ctx context.Context, of kind) ([]Version, error) {
	ids, err := b.ids(ctx, of)
	if err != nil || len(ids) == 0 {
		return nil, err
	}
	d, err := b.location.forReading()
	if err != nil {
		return nil, err
	}
	folder, err := d.fs.open(of.folder, os.O_RDONLY, 0)
	if err != nil {
		return nil, b.failed("list", of.folder, err)
	}
	defer func() { _ = folder.Close() }()
	versions, settled := make([]Version, len(ids)), time.Now().Add(-settlingTime).UnixNano()
	err = folder.control("stat", func(fd int) error {
		var stat unix.Stat_t
		var tag []byte
		for i, id := range ids {
			versions[i].ID = id
			// Reading what has no tag will say what is wrong with it.
			if unix.Fstatat(fd, id+of.suffix, &stat, unix.AT_SYMLINK_NOFOLLOW) != nil || stat.Mode&unix.S_IFMT != unix.S_IFREG || stat.Ctim.Nano() > settled {
				continue
			}
			tag = binary.AppendVarint(binary.AppendVarint(binary.AppendUvarint(tag[:0], stat.Ino), stat.Size), stat.Ctim.Nano())
			versions[i].Tag = string(tag)
		}
		return nil
	})
	return versions, b.failed("list", of.folder, err)
}

func (b *postgresBackend) versions(ctx context.Context, of kind) ([]Version, error) {
	const query = `
		SELECT left(name, length(name) - length($3)), to_hex(version) FROM clawrun.entries
		WHERE project = $1 AND folder = $2 AND right(name, length($3)) = $3`
	versions, err := selectAll(ctx, b, func(row pgx.CollectableRow) (v Version, err error) {
		err = row.Scan(&v.ID, &v.Tag)
		return v, err
	}, query, b.project, of.folder, of.suffix)
	slices.SortFunc(versions, func(a, b Version) int { return strings.Compare(a.ID, b.ID) })
	return versions, err
}
