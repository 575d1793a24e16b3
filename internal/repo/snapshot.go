package repo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/clawrun/clawrun/internal/derived"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	// DefaultMaxFileBytes is the size of the largest file that is read, unless an option says otherwise.
	DefaultMaxFileBytes = 4 << 20
	startBytes          = 8 << 10
	// maxKeptBytes bounds the content that a snapshot of a commit keeps. The review of a change reads most files twice.
	maxKeptBytes = 2 << 20
)

var (
	// ErrChanged means that a file no longer has the content it had when it was first read.
	ErrChanged = errors.New("the file changed during the run")
	// ErrTooLarge matches a *TooLargeError.
	ErrTooLarge = errors.New("the file is too large")
)

// TooLargeError is the refusal to read a file beyond the size limit.
type TooLargeError struct {
	Size  int64
	Limit int
	// Start is the file's first few kilobytes, enough to tell what it is.
	Start []byte
}

func (e *TooLargeError) Error() string {
	return fmt.Sprintf("%d bytes, over the limit of %d", e.Size, e.Limit)
}

// Is matches ErrTooLarge.
func (e *TooLargeError) Is(target error) bool { return target == ErrTooLarge }

// SnapshotOptions say which tree a snapshot reads.
type SnapshotOptions struct {
	// Commit is the commit that Committed reads. It defaults to the head.
	Commit string
	// Committed reads Commit's tree and not the working tree.
	Committed bool
	// Staged reads the index and not the working tree.
	Staged bool
	// IgnoreDirs are folders to leave out, such as the state directory.
	IgnoreDirs []string
	// MaxFileBytes defaults to DefaultMaxFileBytes.
	MaxFileBytes int
	// Cache, if set, lets a search of a large commit pass over most of its files.
	Cache *derived.Cache
	// Near may be the snapshot of a similar commit, so that git lists only the difference.
	Near *Snapshot
}

// Snapshot is a fixed list of files whose content cannot change unnoticed. It keeps
// digests, and little content, so its memory does not grow with the size of the files.
// It is safe for concurrent use.
type Snapshot struct {
	root *os.File
	// committed is set if the content is git's: that of commit, or with staged that of the index.
	committed, staged bool
	commit            string
	limit             int
	// files is in the order of paths.
	paths    []string
	files    []file
	cache    *derived.Cache
	ignored  folders
	sifting  sync.Mutex
	specials []Special
	blobs    blobReader
	// readBytes counts what first reads have given.
	readBytes atomic.Int64
}

type file struct {
	entry
	mu     sync.Mutex
	digest string
	// kept is nil unless the content is in memory.
	kept []byte
}

// Snapshot lists the checkout's files. The context bounds later reads from git too.
func (c *Checkout) Snapshot(ctx context.Context, options SnapshotOptions) (*Snapshot, error) {
	ignored := c.folders(options.IgnoreDirs)
	if options.Committed {
		var err error
		if options.Commit, err = c.pinned(ctx, cmp.Or(options.Commit, "HEAD")); err != nil {
			return nil, err
		}
	}
	entries, err := c.list(ctx, options, ignored)
	if err != nil {
		return nil, err
	}
	root, err := os.Open(c.Root)
	if err != nil {
		return nil, errorf("cannot open the root: %w", err)
	}
	s := &Snapshot{
		root:      root,
		committed: options.Committed || options.Staged,
		staged:    options.Staged,
		commit:    options.Commit,
		limit:     cmp.Or(options.MaxFileBytes, DefaultMaxFileBytes),
		paths:     make([]string, 0, len(entries)),
		files:     make([]file, 0, len(entries)),
		cache:     options.Cache,
		ignored:   ignored,
		blobs:     blobReader{checkout: c, ctx: ctx},
	}
	if byPath := func(a, b entry) int { return cmp.Compare(a.path, b.path) }; !slices.IsSortedFunc(entries, byPath) {
		slices.SortStableFunc(entries, byPath)
	}
	// During a merge the index lists a path once for each side.
	for _, e := range slices.CompactFunc(entries, func(a, b entry) bool { return a.path == b.path }) {
		switch {
		case ignored.contain(e.path):
		case e.kind == regular:
			s.paths, s.files = append(s.paths, e.path), append(s.files, file{entry: e})
		default:
			s.specials = append(s.specials, Special{e.path, e.kind})
		}
	}
	return s, nil
}

func (c *Checkout) list(ctx context.Context, options SnapshotOptions, ignored folders) ([]entry, error) {
	switch {
	case options.Committed && options.Near.canStandIn(ignored):
		return c.listBeside(ctx, options.Near, options.Commit)
	case options.Committed:
		return c.listTree(ctx, options.Commit)
	case options.Staged:
		return c.listIndex(ctx)
	case c.IsGit():
		return c.listWorkTree(ctx)
	default:
		return c.walk(ctx, ".", ignored, nil)
	}
}

// Paths lists the regular files, sorted. The caller must not change the list.
func (s *Snapshot) Paths() []string { return s.paths }

// IgnoredDirs lists the folders that were left out.
func (s *Snapshot) IgnoredDirs() []string { return s.ignored }

// Specials lists the entries that are not regular files, sorted.
func (s *Snapshot) Specials() []Special { return s.specials }

// file returns nil if path is not one of Paths.
func (s *Snapshot) file(path string) *file {
	if i, found := slices.BinarySearch(s.paths, path); found {
		return &s.files[i]
	}
	return nil
}

// Has reports whether path is one of Paths.
func (s *Snapshot) Has(path string) bool { return s.file(path) != nil }

// IsExecutable reports whether path is a file that its owner may run.
func (s *Snapshot) IsExecutable(path string) bool { return s.Has(path) && s.file(path).executable }

// IsTracked reports whether path is a file that git tracks.
func (s *Snapshot) IsTracked(path string) bool { return s.Has(path) && s.file(path).object != "" }

// Read returns a file's content. The first read pins its digest. A later one gives
// the same bytes, from git if the file was edited meanwhile, or fails with ErrChanged.
func (s *Snapshot) Read(path string) ([]byte, error) {
	f := s.file(path)
	if f == nil {
		return nil, &fs.PathError{Op: "read", Path: path, Err: fs.ErrNotExist}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.kept != nil {
		return slices.Clone(f.kept), nil
	}
	if f.digest != "" {
		return s.readAgain(f)
	}
	content, err := s.readFirst(f)
	if err != nil {
		return nil, err
	}
	f.digest = text.Digest(content)
	if s.committed && s.readBytes.Add(int64(len(content))) <= maxKeptBytes {
		f.kept = slices.Clone(content)
	}
	return content, nil
}

func (s *Snapshot) readFirst(f *file) ([]byte, error) {
	content, err := readRegular(s.root, f.path, s.limit)
	// Hashing the copy on disk is several times faster than having git unpack the blob.
	if s.committed && (err != nil || !isBlob(content, f.object)) || f.sparse && isAbsent(err) {
		return s.blobs.read(f.object, s.limit)
	}
	return content, err
}

func (s *Snapshot) readAgain(f *file) ([]byte, error) {
	content, err := readRegular(s.root, f.path, s.limit)
	if err == nil && text.Digest(content) == f.digest {
		return content, nil
	}
	if f.object != "" {
		content, err = s.blobs.read(f.object, s.limit)
		if err == nil && text.Digest(content) == f.digest {
			return content, nil
		}
		if err != nil && !errors.Is(err, ErrTooLarge) {
			return nil, err
		}
	}
	return nil, &fs.PathError{Op: "read", Path: f.path, Err: ErrChanged}
}

// Digest returns the text.Digest of a file's content, and reads it if nobody has.
func (s *Snapshot) Digest(path string) (string, error) {
	if digest := s.pinnedDigest(path); digest != "" {
		return digest, nil
	}
	if _, err := s.Read(path); err != nil {
		return "", err
	}
	return s.pinnedDigest(path), nil
}

func (s *Snapshot) pinnedDigest(path string) string {
	f := s.file(path)
	if f == nil {
		return ""
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.digest
}

// GitFailure returns the first failure to read a file from git, or nil.
func (s *Snapshot) GitFailure() error {
	s.blobs.mu.Lock()
	defer s.blobs.mu.Unlock()
	return s.blobs.failure
}

// Close ends the git process, if one was needed.
func (s *Snapshot) Close() error {
	s.blobs.close()
	if err := s.root.Close(); err != nil && !errors.Is(err, fs.ErrClosed) {
		return fmt.Errorf("close snapshot: %w", err)
	}
	return nil
}
