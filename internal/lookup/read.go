package lookup

import (
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	maxReadLines     = 300
	maxReadLineBytes = 1000
)

func (s *Server) read(args arguments) (Result, error) {
	lines, err := s.open(args.Path)
	if err != nil {
		return Result{}, err
	}
	if len(lines) == 0 {
		return Result{Text: header(args.Path, "empty")}, nil
	}
	first, last := max(1, int(args.StartLine)), len(lines)
	if args.EndLine > 0 {
		last = min(last, int(args.EndLine))
	}
	if first > last {
		return Result{}, fmt.Errorf("that range holds no line; the file has %d", len(lines))
	}
	var body strings.Builder
	room := maxBodyBytes - len(header(args.Path, "excerpt"))
	next := first
	for ; next <= last && next-first < maxReadLines; next++ {
		shown := row(next, lines[next-1], 0, maxReadLineBytes)
		if body.Len()+len(shown) > room {
			break
		}
		body.WriteString(shown)
	}
	// The count of lines is left out, so that an edit further down does not change this result.
	if next <= last {
		fmt.Fprintf(&body, "(The file goes on at line %d.)\n", next)
	}
	head := header(args.Path)
	if first > 1 || next <= len(lines) {
		head = header(args.Path, "excerpt")
	}
	return Result{Text: head + body.String(), Shown: []Span{{args.Path, first, next - 1}}}, nil
}

// open returns a file's lines. Its errors hold nothing of the machine, which would differ between runs.
func (s *Server) open(file string) ([]string, error) {
	switch {
	case file == "":
		return nil, errors.New("give the path of a file")
	case s.tree.Withholds(file):
		return nil, fmt.Errorf("%s may hold secrets, and is never shown", echo(file))
	case s.options.Hide(file):
		return nil, fmt.Errorf("%s is excluded from review", echo(file))
	case !s.tree.Has(file):
		for _, special := range s.tree.Specials() {
			if within(file, special.Path) {
				return nil, fmt.Errorf("the %s %s is not followed", special.Kind, echo(special.Path))
			}
		}
		return nil, errAbsent(file)
	}
	content, err := s.tree.Read(file)
	switch {
	case errors.Is(err, repo.ErrTooLarge):
		return nil, fmt.Errorf("%s is too large to read", echo(file))
	case err != nil:
		return nil, fmt.Errorf("%s cannot be read", echo(file))
	}
	decoded := text.Decode(content)
	if isBinary(decoded) {
		return nil, fmt.Errorf("%s is not text", echo(file))
	}
	return text.Lines(content), nil
}
