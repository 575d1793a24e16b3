package lookup

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

const (
	maxHits = 60
	// maxHitsInFile keeps one file from crowding out the rest, unless it is the only one.
	maxHitsInFile = 10
	maxHitBytes   = 240
	// maxSearchBytes bounds what one search reads where git cannot narrow it down.
	maxSearchBytes = 64 << 20
)

var errSearchFailed = errors.New("the search failed")

func (s *Server) search(ctx context.Context, args arguments) (Result, error) {
	if strings.TrimSpace(args.Query) == "" || strings.ContainsAny(args.Query, "\n\r\x00") {
		return Result{}, errors.New("give a query of one line")
	}
	if !slices.ContainsFunc(s.tree.Paths(), func(file string) bool { return within(file, args.Path) && !s.withheld(file) }) {
		return Result{}, errAbsent(args.Path)
	}
	files, err := s.tree.Candidates(ctx, args.Query)
	if err != nil {
		return Result{}, errSearchFailed
	}
	files = slices.DeleteFunc(files, func(file string) bool { return !within(file, args.Path) || s.withheld(file) })
	found := hits{query: args.Query, perFile: maxHitsInFile}
	if s.tree.Has(args.Path) {
		found.perFile = maxHits
	}
	bytesRead := 0
	for _, file := range files {
		if ctx.Err() != nil {
			return Result{}, errSearchFailed
		}
		if found.full || bytesRead > maxSearchBytes {
			found.partial = true
			break
		}
		content, err := s.tree.Read(file)
		bytesRead += len(content)
		if err != nil {
			found.unread = true
		} else if decoded := text.Decode(content); strings.Contains(decoded, args.Query) && !isBinary(decoded) {
			found.add(file, text.Lines(content))
		}
	}
	return Result{Text: found.result(), Shown: found.shown, Sought: args.Query}, nil
}

// hits gathers the result of a search.
type hits struct {
	query          string
	perFile, count int
	body           strings.Builder
	shown          []Span
	// full means that no more fits, partial that some lines are left out, and unread that a file could not be read.
	full, partial, unread bool
}

func (h *hits) add(file string, lines []string) {
	inFile := 0
	for i, line := range lines {
		at := strings.Index(line, h.query)
		if at < 0 {
			continue
		}
		shown := row(i+1, line, at-maxHitBytes/3, maxHitBytes)
		if inFile == 0 {
			shown = header(file, "excerpt") + shown
		}
		h.full = h.count == maxHits || h.body.Len()+len(shown) > maxBodyBytes
		if h.full || inFile == h.perFile {
			h.partial = true
			return
		}
		h.body.WriteString(shown)
		h.shown = append(h.shown, Span{file, i + 1, i + 1})
		inFile++
		h.count++
	}
}

func (h *hits) result() string {
	result := h.body.String()
	if h.count == 0 {
		result = "No line holds that text. It is matched literally, and case matters.\n"
	}
	if h.partial {
		result += "(More lines may match. Give a longer query or a path.)\n"
	}
	if h.unread {
		result += "(Files that are too large or unreadable were not searched.)\n"
	}
	return result
}
