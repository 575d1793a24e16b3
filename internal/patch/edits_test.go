package patch

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/scratch"
	"github.com/clawrun/clawrun/test/harness"
)

func TestEdits(t *testing.T) {
	replace := func(old, replacement string) answer.Edit {
		return answer.Edit{Action: answer.ReplaceText, OldText: old, NewText: replacement}
	}
	for name, c := range map[string]struct {
		content string
		edit    answer.Edit
		want    string
	}{
		"CRLF and a BOM stay":   {"\ufeffa\r\nb\r\n", replace("a\nb", "a\nc\nd"), "\ufeffa\r\nc\r\nd\r\n"},
		"Latin-1 stays":         {"caf\xe9 = 1\n", replace("= 1", "= 2"), "caf\xe9 = 2\n"},
		"an empty file is used": {"", replace("", "x"), "x"},
		"two places":            {"a\na\n", replace("a", "b"), "error: oldText fits more than one place"},
		"overlapping places":    {"aaa", replace("aa", "b"), "error: oldText fits more than one place"},
		"no place":              {"a", replace("b", "c"), "error: oldText is not in the file"},
		"a blind overwrite":     {"a", answer.Edit{Action: answer.CreateFile, NewText: "b"}, "error: the file exists"},
	} {
		file, err := edited(&File{Content: []byte(c.content)}, c.edit)
		got := string(file.content())
		if err != nil {
			got = "error: " + err.Error()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAHugeFixIsRefused(t *testing.T) {
	var changes Changes
	for i := range maxFiles + 1 {
		changes = append(changes, Change{Path: scratch.Path(fmt.Sprint(i)), After: &File{}})
	}
	for _, huge := range []Changes{changes, {{Path: "a", After: &File{Content: make([]byte, maxBytes+1)}}}} {
		if _, err := huge.tidy(); !errors.Is(err, ErrRefused) {
			t.Errorf("%d files give %v", len(huge), err)
		}
	}
}

func TestGitAppliesEveryDiff(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := []string{"plain", "with space", `quo"te`, "tab\there", "ünï"}
	if runtime.GOOS == "linux" {
		names = append(names, "caf\xe9")
	}
	pieces := []string{"a\n", "b\n", "c\r\n", "\n", "-- x\n", "\\ y\n", "tail", "\xff", "\x00"}
	file := func() *File {
		if random.IntN(5) == 0 {
			return nil
		}
		var content strings.Builder
		for range random.IntN(4) * random.IntN(8) {
			content.WriteString(pieces[random.IntN(len(pieces))])
		}
		return &File{Content: []byte(content.String()), Mode: []os.FileMode{0o644, 0o755}[random.IntN(2)]}
	}
	repo := harness.NewRepo(t, nil)
	var start, changes Changes
	for i := range 300 {
		change := Change{Path: scratch.Path(fmt.Sprint(i, names[i%len(names)])), Before: file(), After: file()}
		start, changes = append(start, Change{Path: change.Path, After: change.Before}), append(changes, change)
	}
	for _, change := range start {
		if change.After != nil {
			harness.Must(t, os.WriteFile(repo.Path(string(change.Path)), change.After.Content, change.After.Mode))
		}
	}
	changes, err := changes.tidy()
	harness.Must(t, err)
	diff := filepath.Join(t.TempDir(), "diff")
	harness.Must(t, os.WriteFile(diff, changes.Diff(""), 0o600))
	repo.Git("apply", "--whitespace=nowarn", diff)

	folder, err := OpenFolder(repo.Dir, nil)
	harness.Must(t, err)
	defer folder.Close()
	for _, change := range changes {
		got, err := folder.Read(string(change.Path))
		harness.Must(t, err)
		if want := change.After; (got == nil) != (want == nil) || got != nil && (got.gitMode() != want.gitMode() || string(got.Content) != string(want.Content)) {
			t.Errorf("%q is %v, want %v", change.Path, got, want)
		}
	}
}
