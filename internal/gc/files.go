package gc

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/git"
	"github.com/clawrun/clawrun/internal/scratch"
)

// maxRescuedFileBytes keeps a bundle and its patch within what a shelf takes.
const maxRescuedFileBytes = 128 << 20

// change is a path that differs from the head commit. A zero blob means that it is gone.
type change struct {
	path string
	blob
}

// fileScan compares a work tree with its head commit. It reads the files itself, since git
// would run filters, and overlook those that are ignored or marked as unchanged.
type fileScan struct {
	*inspection
	*share
	committed, onDisk map[string]blob
	index             []change
	gitlinks          map[string]bool
	bytes             int64
}

func (in *inspection) readFiles(ctx context.Context, s *share) error {
	scan := &fileScan{inspection: in, share: s, onDisk: map[string]blob{}, gitlinks: map[string]bool{}}
	var err error
	if scan.committed, err = listTree(ctx, s.reader, s.head); err != nil {
		return err
	}
	if err := scan.readIndex(ctx); err != nil {
		return err
	}
	if err := scan.folder(ctx, ".", false); err != nil {
		return err
	}
	var deleted []change
	for _, path := range slices.Sorted(maps.Keys(scan.committed)) {
		if _, present := scan.onDisk[path]; !present && scan.committed[path].mode != modeGitlink {
			deleted = append(deleted, change{path: path})
		}
	}
	// Deletions go first, so that a folder can take the place of a file.
	s.files = slices.Concat(deleted, s.files)
	for _, entry := range scan.index {
		isCopy := entry.id == scan.committed[entry.path].id || entry.id == scan.onDisk[entry.path].id
		if !isCopy && entry.mode != modeGitlink && entry.id != s.idOf(nil) {
			s.staged = append(s.staged, entry)
		}
	}
	return nil
}

func listTree(ctx context.Context, g plumbing, commit string) (map[string]blob, error) {
	files := map[string]blob{}
	if commit == "" {
		return files, nil
	}
	out, err := g.run(ctx, nil, "ls-tree", "-r", "-z", "--full-tree", "--end-of-options", commit)
	for _, line := range git.Split(out, "\x00") {
		info, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(info)
		files[path] = blob{mode: fields[0], id: fields[2]}
	}
	return files, err
}

// readIndex leaves out the sides of a conflict, which come from commits.
func (f *fileScan) readIndex(ctx context.Context) error {
	for path, entry := range f.committed {
		f.gitlinks[path] = entry.mode == modeGitlink
	}
	if f.gitDir == "" {
		return nil
	}
	out, err := f.reader.run(ctx, nil, "ls-files", "--stage", "-z")
	for _, line := range git.Split(out, "\x00") {
		info, path, _ := strings.Cut(line, "\t")
		fields := strings.Fields(info)
		f.gitlinks[path] = f.gitlinks[path] || fields[0] == modeGitlink
		if fields[2] == "0" {
			f.index = append(f.index, change{path, blob{mode: fields[0], id: fields[1]}})
		}
	}
	return err
}

func (f *fileScan) folder(ctx context.Context, name string, inCache bool) error {
	dir := filepath.Join(f.workDir, name)
	if name != "." && exists(filepath.Join(dir, ".git")) {
		if f.gitlinks[name] {
			return f.addSubmodule(ctx, f.share, name)
		}
		return obstacle(fmt.Sprintf("it contains another repository or work tree at %q", filepath.Join(f.submodule, name)))
	}
	children, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	// A link in the source may lead into this very tree.
	hasSource := f.source != "" && !scratch.Inside(f.top, filepath.Join(f.source, name))
	inCache = inCache || name != "." && isTaggedCache(dir)
	for _, child := range children {
		path := filepath.Join(name, child.Name())
		_, committed := f.committed[path]
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case child.Name() == ".git":
		case child.Name() == "HEAD" && !committed && isRepository(dir) && (!hasSource || !isRepository(filepath.Join(f.source, name))):
			return obstacle(fmt.Sprintf("it contains another repository at %q", filepath.Join(f.submodule, name)))
		case child.IsDir():
			err = f.folder(ctx, path, inCache)
		case inCache && !committed:
		case child.Type().IsRegular() || child.Type() == fs.ModeSymlink:
			err = f.file(path, hasSource)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fileScan) file(path string, hasSource bool) error {
	here := filepath.Join(f.workDir, path)
	found, size, err := f.blobAt(here)
	if err != nil {
		return err
	}
	f.onDisk[path] = found
	committed, tracked := f.committed[path]
	if found == committed {
		return nil
	}
	unique := !hasSource || !f.isCopy(here, filepath.Join(f.source, path), found, size)
	if unique {
		f.uniqueFiles++
	}
	if unique || tracked {
		f.files, f.bytes = append(f.files, change{path, found}), f.bytes+size
	}
	if f.uniqueFiles > 0 && f.bytes > maxRescuedFileBytes {
		return obstacle(fmt.Sprintf("over %d MiB of files need a rescue; take what you need and delete the folder", maxRescuedFileBytes>>20))
	}
	return nil
}

// maxRewrittenBytes bounds the files that are read whole to see whether they were only rewritten.
const maxRewrittenBytes = 1 << 20

// isCopy allows for links and launchers in which the copier put the tree's path.
func (f *fileScan) isCopy(here, original string, found blob, size int64) bool {
	want, _, err := f.blobAt(original)
	if err != nil || want.mode != found.mode {
		return false
	}
	if want == found || size > maxRewrittenBytes {
		return want == found
	}
	content, err := contentOf(here, found.mode)
	return err == nil && f.idOf(bytes.ReplaceAll(content, []byte(f.top), []byte(f.record.Source))) == want.id
}

// isTaggedCache follows the Cache Directory Tagging Specification, as cargo and pytest do.
func isTaggedCache(dir string) bool {
	tag := filepath.Join(dir, "CACHEDIR.TAG")
	if info, err := os.Lstat(tag); err != nil || !info.Mode().IsRegular() || info.Size() > maxRewrittenBytes {
		return false
	}
	content, err := os.ReadFile(tag)
	return err == nil && bytes.HasPrefix(content, []byte("Signature: 8a477f597d28d172789f06886806bc55"))
}
