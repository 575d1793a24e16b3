package lookup

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/text"
)

const maxCommits, maxMessageBytes = 8, 500

// history lists a file's last commits before the change. It names no author.
func (s *Server) history(ctx context.Context, args arguments) (Result, error) {
	if _, changed := s.tree.Diff.Change(args.Path); s.withheld(args.Path) || !changed && !s.tree.Has(args.Path) {
		return Result{}, errAbsent(args.Path)
	}
	if s.options.Base == "" {
		return Result{}, errors.New("there is no history")
	}
	// The flags undo the user's settings, some of which run programs.
	log := []string{"log", "--no-show-signature", "--no-textconv", "--no-notes", "--no-merges", "--format=%as %B%x00", "--max-count=" + strconv.Itoa(maxCommits)}
	if args.Query != "" {
		// Git would match what the mask hides, so the text must stand in the file as a model may see it.
		content, _ := s.tree.ReadAt(ctx, s.options.Checkout, s.options.Base, args.Path)
		if !strings.Contains(text.Decode(content), args.Query) {
			return Result{}, errors.New("the file did not hold that text before the change")
		}
		log = append(log, "-S"+args.Query)
	}
	out, err := s.options.Checkout.Git(ctx, append(log, s.options.Base, "--", ":(literal)"+args.Path)...)
	if err != nil {
		return Result{}, errors.New("git cannot tell the history")
	}
	var result strings.Builder
	for message := range strings.SplitSeq(text.Decode(out), "\x00") {
		if message = text.OneLine(s.tree.Mask(message)); message != "" {
			result.WriteString(prompt.ContextPrefix + text.Clip(text.Visible(message), maxMessageBytes) + "\n")
		}
	}
	return Result{Text: result.String() + "(Newest first. A shallow clone lacks the older commits.)\n"}, nil
}
