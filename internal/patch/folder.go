package patch

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/clawrun/clawrun/internal/durable"
	"github.com/clawrun/clawrun/internal/scratch"
)

// tempName is fixed, so that whoever takes over from a killed writer can find the file.
const tempName = ".clawrun-patch.tmp"

// Folder reads and writes the files below a root. The caller must close it.
type Folder struct {
	root      *os.Root
	protected []string
}

// OpenFolder opens a root. No path in the protected folders, which are relative to it, is touched.
func OpenFolder(dir string, protected []string) (*Folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("open the tree: %w", err)
	}
	return &Folder{root: root, protected: protected}, nil
}

// Close lets go of the root.
func (f *Folder) Close() { _ = f.root.Close() }

// Read returns nil if there is no such file. It refuses a path that no fix may edit.
func (f *Folder) Read(path string) (*File, error) {
	info, err := f.inspect(path)
	if info == nil {
		return nil, err
	}
	content, err := f.root.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return &File{Content: content, Mode: info.Mode().Perm()}, nil
}

// inspect looks at each step of the path, since os.Root follows a link that stays inside.
func (f *Folder) inspect(path string) (fs.FileInfo, error) {
	if err := checkPath(path, f.protected); err != nil {
		return nil, err
	}
	var info fs.FileInfo
	var err error
	for _, step := range append(parentsOf(path), path) {
		switch info, err = f.root.Lstat(step); {
		case errors.Is(err, fs.ErrNotExist):
			return nil, nil
		case err != nil:
			return nil, err
		case info.Mode()&fs.ModeSymlink != 0:
			return nil, refuse(path, fmt.Sprintf("%q is a symbolic link", step))
		case step != path && !info.IsDir():
			return nil, refuse(path, fmt.Sprintf("%q is not a folder", step))
		}
	}
	if !info.Mode().IsRegular() || info.Size() > scratch.MaxEditedBytes {
		return nil, refuse(path, fmt.Sprintf("it is not a regular file of at most %d MiB", scratch.MaxEditedBytes>>20))
	}
	return info, nil
}

// parentsOf lists the folders that lead to path, outermost first.
func parentsOf(path string) []string {
	var parents []string
	for i := range len(path) {
		if path[i] == '/' {
			parents = append(parents, path[:i])
		}
	}
	return parents
}

// Standing is where the files of some changes stand.
type Standing struct {
	// Pending are as before, and Done as after. Foreign paths are neither.
	Pending, Done Changes
	Foreign       []string
}

// Compare finds where the changes stand in the folder.
func (f *Folder) Compare(changes Changes) (Standing, error) {
	var s Standing
	for _, change := range changes {
		file, err := f.Read(string(change.Path))
		switch {
		case err != nil && !errors.Is(err, ErrRefused):
			return s, err
		case err == nil && file.equal(change.Before):
			s.Pending = append(s.Pending, change)
		case err == nil && file.equal(change.After):
			s.Done = append(s.Done, change)
		default:
			s.Foreign = append(s.Foreign, string(change.Path))
		}
	}
	return s, nil
}

// Write makes the changes one file at a time, each whole and durable. It calls proceed
// before each, and stops at a file that is not as its change expects.
func (f *Folder) Write(changes Changes, proceed func() error) error {
	for _, change := range changes {
		if proceed != nil {
			if err := proceed(); err != nil {
				return err
			}
		}
		path := string(change.Path)
		current, err := f.Read(path)
		if err != nil {
			return err
		}
		if !current.equal(change.Before) {
			return &ConflictError{Problem: "a file was edited meanwhile", Paths: []string{path}, Remedy: "run the command again"}
		}
		if err := f.write(path, change.After); err != nil {
			return fmt.Errorf("write %q: %w", path, err)
		}
	}
	return nil
}

func (f *Folder) write(path string, file *File) error {
	dir := filepath.Dir(path)
	if file == nil {
		if err := f.root.Remove(path); err != nil {
			return err
		}
		return durable.SyncDir(f.root, dir)
	}
	for _, parent := range f.missingFolders(Changes{{Path: scratch.Path(path)}}) {
		if err := f.root.Mkdir(string(parent), 0o777); err != nil {
			return err
		}
		f.copyOwner(string(parent), filepath.Dir(string(parent)))
		if err := durable.SyncDir(f.root, filepath.Dir(string(parent))); err != nil {
			return err
		}
	}
	return durable.WriteIn(f.root, path, durable.File{
		Content: file.Content, Mode: file.Mode, TempName: tempName, Prepare: func(temp string) { f.copyOwner(temp, path, dir) },
	})
}

// copyOwner gives path the owner of the first model that exists, so that root in a container
// does not take over the user's files. Anyone else may lack the right, and need not care.
func (f *Folder) copyOwner(path string, models ...string) {
	for _, model := range models {
		if info, err := f.root.Lstat(model); err == nil {
			if stat, ok := info.Sys().(*syscall.Stat_t); ok {
				_ = f.root.Lchown(path, int(stat.Uid), int(stat.Gid))
			}
			return
		}
	}
}

// missingFolders lists the folders that the changes would create, outermost first.
func (f *Folder) missingFolders(changes Changes) []scratch.Path {
	var missing []scratch.Path
	for _, path := range changes.Paths() {
		for _, parent := range parentsOf(path) {
			if _, err := f.root.Lstat(parent); errors.Is(err, fs.ErrNotExist) {
				missing = append(missing, scratch.Path(parent))
			}
		}
	}
	slices.SortFunc(missing, func(a, b scratch.Path) int { return strings.Compare(string(a), string(b)) })
	return slices.Compact(missing)
}

// sweep removes what a killed writer left beside the files, and those of the folders that are empty.
func (f *Folder) sweep(changes Changes, folders []scratch.Path) {
	for _, path := range changes.Paths() {
		_ = f.root.Remove(filepath.Join(filepath.Dir(path), tempName)) // It is rarely there.
	}
	for _, folder := range slices.Backward(folders) {
		if info, err := f.root.Lstat(string(folder)); err == nil && info.IsDir() {
			_ = f.root.Remove(string(folder)) // One that holds anything stays.
		}
	}
}
