package change

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// withoutFormatChanges returns the hunks without the lines whose text stayed the same, if the
// file's line ends or encoding changed, and notes that change once.
func (l *library) withoutFormatChanges(ctx context.Context, e *edit, content []byte, hunks []repo.Hunk) []repo.Hunk {
	if e.change.OldMode == repo.SymlinkMode || !slices.ContainsFunc(hunks, func(hunk repo.Hunk) bool { return repeatsALine(hunk, e.lines) }) {
		return hunks
	}
	old, err := l.tree.readBase(ctx, cmp.Or(e.change.OldPath, e.path))
	if err != nil {
		return hunks // They are right, only longer than they need be.
	}
	was, is := formatOf(old), formatOf(content)
	if was == is {
		return hunks
	}
	for i, aspect := range []string{"line ends", "encoding", "final line end"} {
		if was[i] != is[i] {
			e.notes = append(e.notes, fmt.Sprintf("%s changed from %s to %s", aspect, was[i], is[i]))
		}
	}
	if was[0] == is[0] && was[1] == is[1] {
		return hunks
	}
	return slices.MinFunc([][]repo.Hunk{hunks, repo.HunksBetween(text.Lines(old), e.lines)}, func(a, b []repo.Hunk) int {
		return repo.Change{Hunks: a}.CountLines() - repo.Change{Hunks: b}.CountLines()
	})
}

func repeatsALine(hunk repo.Hunk, lines []string) bool {
	if hunk.Count == 0 {
		return false
	}
	removed := make(map[string]bool, len(hunk.Removed))
	for _, line := range hunk.Removed {
		removed[line] = true
	}
	added := lines[min(hunk.Start-1, len(lines)):min(hunk.Start-1+hunk.Count, len(lines))]
	return slices.ContainsFunc(added, func(line string) bool { return removed[line] })
}

// formatOf names the line ends, the encoding and the final line end of content.
func formatOf(content []byte) [3]string {
	format := [3]string{"mixed", "UTF-8", "absent"}
	decoded := text.Decode(content)
	switch strings.Count(decoded, "\r\n") {
	case 0:
		format[0] = "LF"
	case strings.Count(decoded, "\n"):
		format[0] = "CRLF"
	}
	switch {
	case bytes.HasPrefix(content, []byte("\xef\xbb\xbf")):
		format[1] = "UTF-8 with a byte order mark"
	case bytes.HasPrefix(content, []byte("\xff\xfe")), bytes.HasPrefix(content, []byte("\xfe\xff")):
		format[1] = "UTF-16"
	case !utf8.Valid(content):
		format[1] = "a legacy encoding"
	}
	if strings.HasSuffix(decoded, "\n") {
		format[2] = "present"
	}
	return format
}
