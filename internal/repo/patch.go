package repo

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

// Removed lines are the only content that a Diff holds. These limits bound it.
const (
	maxRemovedPerFile = DefaultMaxFileBytes
	maxRemovedPerDiff = 128 << 20
)

// patchParser reads a patch that has no context lines. Every line of content starts
// with a sign, so none can pass for a header.
type patchParser struct {
	changes            []Change
	fileBytes, allKept int
}

func parsePatch(r io.Reader) ([]Change, error) {
	var parser patchParser
	reader := bufio.NewReaderSize(r, 64<<10)
	var line []byte
	for {
		var err error
		if line, err = readLine(reader, line[:0]); errors.Is(err, io.EOF) {
			return parser.changes, nil
		} else if err != nil {
			return nil, fmt.Errorf("read patch: %w", err)
		}
		if err := parser.take(line); err != nil {
			return nil, fmt.Errorf("read patch at %.100q: %w", line, err)
		}
	}
}

// readLine keeps no more of a line than it takes to see that it is over the limit.
func readLine(reader *bufio.Reader, line []byte) ([]byte, error) {
	for {
		chunk, err := reader.ReadSlice('\n')
		if len(line) <= maxRemovedPerFile+1 {
			line = append(line, chunk...)
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimSuffix(line, []byte("\n")), err
		}
	}
}

func (p *patchParser) take(line []byte) error {
	if names, ok := bytes.CutPrefix(line, []byte("diff --git ")); ok {
		// The two names are equal, unless "rename" lines follow and give them.
		p.changes = append(p.changes, Change{Path: unquote(string(names[:len(names)/2])), Kind: Modified})
		p.fileBytes = 0
		return nil
	}
	if len(p.changes) == 0 || len(line) == 0 {
		return nil
	}
	change := &p.changes[len(p.changes)-1]
	switch {
	case line[0] == '@':
		hunk, err := parseHunkHeader(string(line))
		change.Hunks = append(change.Hunks, hunk)
		return err
	case len(change.Hunks) == 0:
		takeHeader(change, string(line))
	case line[0] == '-':
		p.takeRemoved(change, line[1:])
	case line[0] == '+' && change.Special != regular:
		change.Target = text.Decode(line[1:])
	}
	return nil
}

func takeHeader(change *Change, line string) {
	lastWord := line[strings.LastIndexByte(line, ' ')+1:]
	switch {
	case strings.HasPrefix(line, "new file mode "):
		change.Kind, change.Special = Added, kindOfGitMode(lastWord)
		if lastWord == ExecutableMode {
			change.Mode = lastWord
		}
	case strings.HasPrefix(line, "old mode "):
		change.OldMode = lastWord
	case strings.HasPrefix(line, "new mode "):
		change.Mode = lastWord
	case strings.HasPrefix(line, "deleted file mode "):
		change.Kind, change.Special = Deleted, kindOfGitMode(lastWord)
	case strings.HasPrefix(line, "index ") && change.Special == regular:
		change.Special = kindOfGitMode(lastWord)
	case strings.HasPrefix(line, "rename from "):
		change.Kind, change.OldPath = Renamed, unquote(line[len("rename from "):])
	case strings.HasPrefix(line, "rename to "):
		change.Path = unquote(line[len("rename to "):])
	}
}

func (p *patchParser) takeRemoved(change *Change, line []byte) {
	p.fileBytes += len(line) + 1
	if p.fileBytes > maxRemovedPerFile || p.allKept > maxRemovedPerDiff {
		change.Truncated = true
		return
	}
	const stringOverhead = 16
	p.allKept += len(line) + stringOverhead
	hunk := &change.Hunks[len(change.Hunks)-1]
	// Git cuts UTF-16 at each line feed byte, which leaves a NUL beside each ASCII character.
	decoded := strings.ReplaceAll(text.Decode(line), "\x00", "")
	hunk.Removed = append(hunk.Removed, strings.TrimSuffix(decoded, "\r"))
}

// parseHunkHeader reads the new side of "@@ -3,2 +4,5 @@".
func parseHunkHeader(line string) (Hunk, error) {
	_, rest, _ := strings.Cut(line, " +")
	span, _, _ := strings.Cut(rest, " ")
	first, length, hasLength := strings.Cut(span, ",")
	if !hasLength {
		length = "1"
	}
	start, startErr := strconv.Atoi(first)
	count, countErr := strconv.Atoi(length)
	if count == 0 {
		start++ // Git names the line before a removal.
	}
	return Hunk{Start: start, Count: count}, errors.Join(startErr, countErr)
}

// unquote undoes git's quoting, whose escapes are a subset of Go's.
func unquote(name string) string {
	if strings.HasPrefix(name, `"`) {
		if plain, err := strconv.Unquote(name); err == nil {
			return plain
		}
	}
	return name
}
