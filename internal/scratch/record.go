package scratch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/durable"
	"github.com/clawrun/clawrun/internal/lists"
	"github.com/clawrun/clawrun/state"
)

const (
	recordSuffix = ".owner.json"
	// partialSuffix marks a record that is still being written. It has no tree yet.
	partialSuffix = ".partial"
	// RemovingSuffix marks what is left of a tree that nobody needs any more.
	RemovingSuffix = ".removing"
	maxRecordBytes = 64 << 10
)

// Record says who owns a tree. It lies beside the tree, as <name>.owner.json.
type Record struct {
	SchemaVersion int `json:"schemaVersion"`
	// Lease is the tree's name, and that of the lease which its owner holds for as long as it lives.
	Lease string `json:"lease"`
	RunID string `json:"runId"`
	// Purpose is the command that made the tree.
	Purpose string `json:"purpose"`
	// Repository is the git directory whose objects the tree borrows, and Base the commit
	// that it started from. They are empty where there is none.
	Repository Path   `json:"repository"`
	Base       string `json:"base"`
	// Source is the folder that was copied.
	Source    Path            `json:"source"`
	CreatedAt state.Timestamp `json:"createdAt"`
}

// Path is a file name that survives JSON even if it is not UTF-8.
type Path string

// MarshalText escapes the path as in a Go string.
func (p Path) MarshalText() ([]byte, error) {
	quoted := strconv.Quote(string(p))
	return []byte(quoted[1 : len(quoted)-1]), nil
}

// UnmarshalText is the inverse of MarshalText.
func (p *Path) UnmarshalText(data []byte) error {
	path, err := strconv.Unquote(`"` + string(data) + `"`)
	*p = Path(path)
	return err
}

// Entry is something in a home.
type Entry struct {
	// Dir is the tree, or the unknown file or folder. A tree is absent if its owner died early or late.
	Dir string
	// Record is nil if the entry is not provably ours. Problem then says why.
	Record  *Record
	Problem error
}

// List returns what the homes hold, sorted by name within each. A missing home holds nothing.
func List(homes []string) ([]Entry, error) {
	var entries []Entry
	for _, home := range homes {
		if err := checkHome(home); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			entries = append(entries, Entry{Dir: home, Problem: err})
			continue
		}
		children, err := os.ReadDir(home)
		if err != nil {
			return entries, fmt.Errorf("list scratch trees: %w", err)
		}
		names := lists.Set(children, func(child os.DirEntry) string { return strings.TrimSuffix(child.Name(), recordSuffix) })
		for _, name := range slices.Sorted(maps.Keys(names)) {
			entry := Entry{Dir: filepath.Join(home, name)}
			entry.Record, entry.Problem = readRecord(entry.Dir)
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func readRecord(dir string) (*Record, error) {
	info, err := os.Lstat(dir + recordSuffix)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxRecordBytes {
		return nil, errors.New("it has no ownership record")
	}
	var record Record
	data, err := os.ReadFile(dir + recordSuffix)
	if err == nil {
		err = json.Unmarshal(data, &record)
	}
	if err != nil {
		return nil, fmt.Errorf("its ownership record is unreadable: %w", err)
	}
	if record.SchemaVersion != 1 || record.Lease != filepath.Base(dir) {
		return nil, errors.New("its ownership record is of another version or another tree")
	}
	return &record, nil
}

func writeRecord(dir string, record *Record) error {
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return err
	}
	return durable.Write(dir+recordSuffix, durable.File{Content: append(data, '\n'), Mode: 0o600, TempName: filepath.Base(dir) + partialSuffix})
}

// Remove deletes the tree at dir and then its record. It asks no questions: the caller
// must own the tree, or have proved its owner dead and rescued what it holds.
func Remove(dir string) error {
	// The rename keeps a kill from leaving half a tree under the name of a whole one.
	err := removeAll(dir + RemovingSuffix)
	if err == nil {
		if err = os.Rename(dir, dir+RemovingSuffix); err == nil || errors.Is(err, fs.ErrNotExist) {
			err = removeAll(dir + RemovingSuffix)
		}
	}
	if err != nil {
		return fmt.Errorf("remove the scratch tree: %w", err)
	}
	if err := os.Remove(dir + recordSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("remove the scratch tree's record: %w", err)
	}
	return nil
}

// removeAll also gets through read-only folders, such as those of Go's module cache.
func removeAll(path string) error {
	if os.RemoveAll(path) == nil {
		return nil
	}
	_ = filepath.WalkDir(path, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700) // The second removal reports what this could not help.
		}
		return nil
	})
	return os.RemoveAll(path)
}
