package lookup

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/text"
)

// maxSearchBytes bounds what one search reads.
const maxSearchBytes = 64 << 20

var errSearchFailed = errors.New("the search failed")

// pass searches one folder for all that is sought there when it is first called, and tells which files may hold what.
type pass func() (mayHold func(file, sought string) bool, err error)

// everyFile is the pass over files that git cannot search.
func everyFile() (func(file, sought string) bool, error) {
	return func(string, string) bool { return true }, nil
}

// passesFor returns a pass for each folder that the calls search.
func (s *Server) passesFor(ctx context.Context, calls []provider.ToolCall) map[string]pass {
	passes, all := map[string]pass{}, map[string][]string{}
	for _, call := range calls {
		if args, err := parseArguments(call.Arguments); err == nil && call.Name == searchTool {
			_, sought, _ := compile(args) // The search itself refuses a bad query.
			all[args.Path] = append(all[args.Path], sought...)
			passes[args.Path] = sync.OnceValues(func() (func(string, string) bool, error) { return s.tree.Candidates(ctx, all[args.Path], args.Path) })
		}
	}
	return passes
}

func (s *Server) search(ctx context.Context, args arguments, narrow pass) (Result, error) {
	pattern, sought, err := compile(args)
	if err != nil {
		return Result{}, err
	}
	isSearched := func(file string) bool { return within(file, args.Path) && !s.withheld(file) }
	if !slices.ContainsFunc(s.tree.Paths(), isSearched) {
		return Result{}, errAbsent(args.Path)
	}
	files := []string{args.Path}
	if !s.tree.Has(args.Path) {
		mayHold, err := narrow()
		if err != nil {
			return Result{}, errSearchFailed
		}
		files = slices.DeleteFunc(slices.Clone(s.tree.Paths()), func(file string) bool {
			return !slices.ContainsFunc(sought, func(literal string) bool { return mayHold(file, literal) })
		})
	}
	found, bytesRead := hits{pattern: pattern}, 0
	for _, file := range files {
		switch {
		case ctx.Err() != nil:
			return Result{}, errSearchFailed
		case !isSearched(file):
		case bytesRead > maxSearchBytes:
			found.isUnfinished = true
		default:
			content, err := s.tree.Read(file)
			bytesRead += len(content)
			found.hasUnread = found.hasUnread || err != nil
			if err == nil && !isBinary(text.Decode(content)) {
				found.add(file, text.Lines(content))
			}
		}
	}
	result := found.result()
	result.Sought = sought
	return result, nil
}

// compile returns a query's pattern, and texts of which each match holds one. The empty text stands for any.
func compile(args arguments) (pattern *regexp.Regexp, sought []string, err error) {
	if strings.TrimSpace(args.Query) == "" || strings.ContainsAny(args.Query, "\n\r\x00") {
		return nil, nil, errors.New("give a query of one line")
	}
	source := args.Query
	if !args.Regex {
		source = regexp.QuoteMeta(source)
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err == nil {
		pattern, err = regexp.Compile(source)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("the query is no RE2 pattern: %s", text.Clip(err.Error(), maxEchoBytes))
	}
	return pattern, requiredTexts(parsed), nil
}

// requiredTexts lets git pick the files, although its patterns are not ours.
func requiredTexts(pattern *syntax.Regexp) []string {
	shortest := func(texts []string) int {
		return len(slices.MinFunc(texts, func(a, b string) int { return len(a) - len(b) }))
	}
	best := []string{""}
	switch pattern.Op {
	case syntax.OpLiteral:
		if literal := string(pattern.Rune); pattern.Flags&syntax.FoldCase == 0 && !strings.ContainsAny(literal, "\n\x00") {
			best = []string{literal}
		}
	case syntax.OpCapture, syntax.OpPlus, syntax.OpConcat:
		for _, part := range pattern.Sub {
			if texts := requiredTexts(part); shortest(texts) > shortest(best) {
				best = texts
			}
		}
	case syntax.OpAlternate:
		best = nil
		for _, part := range pattern.Sub {
			best = append(best, requiredTexts(part)...)
		}
	default:
	}
	return best
}
