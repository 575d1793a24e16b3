package repo

import (
	"context"
	"iter"
	"slices"
	"strings"
)

// StoredFile is a file or a link in a commit.
type StoredFile struct {
	// Content is a link's target.
	Content              []byte
	IsLink, IsExecutable bool
	// Err says why there is no content, such as that the file is too large.
	Err error
}

// ReadFromTop returns those of the names that a commit has. They start at the top of the repository, not at the root.
// One that ends in a slash stands for all below it.
func (c *Checkout) ReadFromTop(ctx context.Context, commit string, names []string) (map[string]StoredFile, error) {
	const namesPerCommand = 200
	commit, err := c.pinned(ctx, commit)
	if err != nil {
		return nil, err
	}
	blobs := blobReader{checkout: c, ctx: ctx}
	defer blobs.close()
	files := map[string]StoredFile{}
	for some := range slices.Chunk(names, namesPerCommand) {
		args := []string{"--full-tree", "--"}
		for _, name := range some {
			args = append(args, ":(literal)"+name)
		}
		entries, err := c.listTree(ctx, commit, args...)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			isNamed := func(name string) bool {
				return e.path == name || strings.HasSuffix(name, "/") && strings.HasPrefix(e.path, name)
			}
			if e.kind != Submodule && slices.ContainsFunc(some, isNamed) {
				content, err := blobs.read(e.object, DefaultMaxFileBytes)
				files[e.path] = StoredFile{Content: content, IsLink: e.kind == Symlink, IsExecutable: e.executable, Err: err}
			}
		}
	}
	return files, context.Cause(ctx)
}

// ReadObjects yields the content of those of some objects that can be read. A name may be COMMIT:PATH.
func (c *Checkout) ReadObjects(ctx context.Context, names []string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		blobs := blobReader{checkout: c, ctx: ctx}
		defer blobs.close()
		for _, name := range names {
			if strings.Contains(name, "\n") {
				continue // Git reads one name a line.
			}
			if content, err := blobs.read(name, DefaultMaxFileBytes); err == nil && !yield(content) {
				return
			}
		}
	}
}
