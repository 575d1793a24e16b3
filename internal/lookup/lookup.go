// Package lookup answers a model's requests to search, read and list the reviewed tree, its history and its dependencies.
//
// A result depends only on those and the request, so results can be compared to decide whether
// a stored answer still holds. Only the tree's regular files are shown, less likely secret and excluded files.
package lookup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"path"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/provider"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/internal/view"
)

const (
	// MaxResultBytes is the size of the longest result.
	MaxResultBytes = 12 << 10
	// maxBodyBytes leaves room in a result for the remark on what was left out.
	maxBodyBytes = MaxResultBytes - 256

	maxArgumentBytes = 2 << 10
	maxEchoBytes     = 120
)

// Options says what a [Server] may show beside the tree.
type Options struct {
	// Hide, unless nil, reports whether the user keeps a file from reviewers.
	Hide     func(file string) bool
	Checkout *repo.Checkout
	// Base is the commit at which a file's history ends, and GoModules the folder of Go's module cache. Both may be empty.
	Base, GoModules string
}

// Server answers look-ups on one tree. It is safe for concurrent use.
type Server struct {
	tree    *view.View
	options Options
}

// New returns a server for the tree.
func New(tree *view.View, options Options) *Server {
	if options.Hide == nil {
		options.Hide = func(string) bool { return false }
	}
	return &Server{tree: tree, options: options}
}

// Result is what one call gives.
type Result struct {
	// Text is for the model. It may be a line that starts with "Refused:" and says why.
	Text string
	// Shown lists the lines that it holds.
	Shown []Span
	// Sought holds texts of which every line that a search would find holds one.
	Sought []string
}

// Span is some lines of a file.
type Span struct {
	Path  string `json:"path"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}

// Answer yields the result of each call, with its index. The searches of one folder cost one pass over it.
// A result that was made after ctx ended may be a refusal, and should not be kept.
func (s *Server) Answer(ctx context.Context, calls []provider.ToolCall) iter.Seq2[int, Result] {
	return func(yield func(int, Result) bool) {
		passes := s.passesFor(ctx, calls)
		for i, call := range calls {
			var result Result
			args, err := parseArguments(call.Arguments)
			if err == nil {
				result, err = s.call(ctx, call.Name, args, passes[args.Path])
			}
			if err != nil {
				result = Result{Text: "Refused: " + s.tree.Mask(err.Error()) + ".\n"}
			}
			result.Text = text.Clip(result.Text, MaxResultBytes)
			if !yield(i, result) {
				return
			}
		}
	}
}

func (s *Server) call(ctx context.Context, name string, args arguments, narrow pass) (Result, error) {
	switch name {
	case searchTool:
		return s.search(ctx, args, narrow)
	case readTool:
		return s.read(args)
	case listTool:
		listed, err := s.list(args.Path)
		return Result{Text: listed}, err
	case historyTool:
		return s.history(ctx, args)
	case dependencyTool:
		return s.dependency(ctx, args)
	default:
		return Result{}, fmt.Errorf("there is no tool %s", echo(name))
	}
}

// parseArguments returns the arguments with a clean path, which is "" for the root.
func parseArguments(encoded string) (arguments, error) {
	var args arguments
	if len(encoded) > maxArgumentBytes {
		return args, fmt.Errorf("the arguments are longer than %d bytes", maxArgumentBytes)
	}
	if strings.TrimSpace(encoded) != "" && json.Unmarshal([]byte(encoded), &args) != nil {
		return args, errors.New("the arguments are not a JSON object that fits the tool's schema")
	}
	switch cleaned := path.Clean(strings.TrimSpace(args.Path)); {
	case cleaned == "." || cleaned == "/":
		args.Path = ""
	case path.IsAbs(cleaned) || cleaned == ".." || strings.HasPrefix(cleaned, "../"):
		return args, fmt.Errorf("%s is outside the reviewed tree; give a path from its root", echo(args.Path))
	default:
		args.Path = cleaned
	}
	return args, nil
}

// lineNumber also takes a number in quotes, which small models often send.
type lineNumber int

func (n *lineNumber) UnmarshalJSON(data []byte) error {
	return json.Unmarshal([]byte(strings.Trim(string(data), `"`)), (*int)(n))
}

// echo quotes a model's own words, briefly.
func echo(words string) string { return strconv.Quote(text.Clip(words, maxEchoBytes)) }

// withheld reports whether a file of the tree is never shown.
func (s *Server) withheld(file string) bool { return s.tree.Withholds(file) || s.options.Hide(file) }

func within(file, folder string) bool {
	return folder == "" || strings.HasPrefix(file, folder) && (len(file) == len(folder) || file[len(folder)] == '/')
}

func errAbsent(name string) error {
	return fmt.Errorf("the reviewed tree has no %s; %s shows what it has", echo(name), listTool)
}

// isBinary goes by a NUL near the start, as git does.
func isBinary(decoded string) bool {
	const sampleBytes = 8000
	return strings.Contains(decoded[:min(len(decoded), sampleBytes)], "\x00")
}

// row shows a line, cut down to limit bytes from the byte at which it starts to matter.
func row(number int, line string, from, limit int) string {
	if len(line) > limit && from > 0 {
		line = "…" + strings.ToValidUTF8(line[from:], "")
	}
	return prompt.KeptRow(number, text.Clip(line, limit)).String()
}

func header(file string, notes ...string) string {
	return strings.TrimPrefix(prompt.FileHeader(file, notes...), "\n")
}
