// Package triage takes a person through the open findings, one question for each.
package triage

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/cli/terminal"
	"github.com/clawrun/clawrun/state"
	"github.com/clawrun/clawrun/workflow"
)

// Walk is one pass through the open findings.
type Walk struct {
	Workspace *workflow.Workspace
	Screen    terminal.Screen
	In        io.Reader
	Out       io.Writer
	// Edit opens a file at a line, and returns when the person has finished.
	Edit func(ctx context.Context, path string, line int) error
	// Fix makes a fix and reports its progress.
	Fix func(ctx context.Context, options workflow.FixOptions) (*workflow.FixResult, error)
	// Redact makes an error's message safe to show.
	Redact func(message string) string

	lines *bufio.Reader
}

const (
	prompt = "[d]ismiss, [f]ix, [e]dit, [s]kip, [q]uit, [?] more: "
	help   = `  d  dismiss it as a false positive
  w  dismiss it as true but not worth fixing
  f  have it fixed, validated and applied
  e  open it in $VISUAL or $EDITOR
  m  mark it as fixed, after you have fixed it yourself
  s  skip it
  q  quit; the decisions so far are kept
`
)

// errQuit ends the walk at the person's wish.
var errQuit = errors.New("quit")

// Run shows each open finding, worst first, and stores each decision as it is made.
func (w *Walk) Run(ctx context.Context) error {
	w.lines = bufio.NewReader(w.In)
	open, err := w.Workspace.Report(ctx, workflow.ReportOptions{Filter: workflow.Filter{Status: state.FindingOpen}})
	if err != nil {
		return err
	}
	items := slices.DeleteFunc(open.Items, workflow.Item.Refuted)
	if len(items) == 0 {
		return w.sayNoneOpen(ctx)
	}
	left := len(items)
	for i, item := range items {
		settled, err := w.visit(ctx, item.Finding.ID, fmt.Sprintf("(%d/%d) ", i+1, len(items)))
		if errors.Is(err, errQuit) {
			break
		}
		if err != nil {
			return err
		}
		if settled {
			left--
		}
		w.say("\n")
	}
	w.say("%d settled, %d still open.\n", len(items)-left, left)
	return nil
}

// sayNoneOpen points to the findings of other code, which a review of another branch has just shown.
func (w *Walk) sayNoneOpen(ctx context.Context) error {
	all, err := w.Workspace.Report(ctx, workflow.ReportOptions{Filter: workflow.Filter{Status: state.FindingOpen}, All: true})
	if err != nil {
		return err
	}
	if len(slices.DeleteFunc(all.Items, workflow.Item.Refuted)) == 0 {
		w.say("No finding is open.\n")
	} else {
		w.say("No finding is open in this checkout. `%s report --all` lists those in\nother code.\n", w.Screen.Program)
	}
	return nil
}

// visit reads the finding afresh, since an edit or a fix may have moved its code.
func (w *Walk) visit(ctx context.Context, id, position string) (settled bool, err error) {
	detail, err := w.Workspace.Show(ctx, id)
	if err != nil {
		return false, err
	}
	if status := detail.Item.Finding.Status; status != state.FindingOpen {
		w.say("%s%s is %s by now.\n", position, id, status)
		return true, nil
	}
	w.say("%s", w.Screen.Finding(detail.Item))
	for !settled {
		answer, err := w.ask(ctx, position+prompt)
		if err != nil {
			return false, err
		}
		switch strings.ToLower(answer) {
		case "d", "dismiss":
			settled, err = w.dismiss(ctx, id, state.FindingFalsePositive)
		case "w":
			settled, err = w.dismiss(ctx, id, state.FindingWontFix)
		case "m":
			settled, err = w.decide(ctx, id, state.FindingFixed, "")
		case "f", "fix":
			settled, err = w.fix(ctx, id)
		case "e", "edit":
			err = w.edit(ctx, id)
		case "s", "skip":
			return false, nil
		case "q", "quit":
			return false, errQuit
		default:
			w.say(help)
		}
		if errors.Is(err, errQuit) || err != nil && ctx.Err() != nil {
			return false, err
		}
		if err != nil {
			w.say("error: %s\n", w.Redact(err.Error()))
		}
	}
	return true, nil
}

func (w *Walk) dismiss(ctx context.Context, id string, status state.FindingStatus) (bool, error) {
	note, err := w.ask(ctx, "Why? Later reviews are told (Enter for no note): ")
	if err != nil {
		return false, err
	}
	return w.decide(ctx, id, status, note)
}

func (w *Walk) decide(ctx context.Context, id string, status state.FindingStatus, note string) (bool, error) {
	if _, err := w.Workspace.Triage(ctx, id, status, note); err != nil {
		return false, err
	}
	w.say("Recorded as %s.\n", status)
	return true, nil
}

func (w *Walk) fix(ctx context.Context, id string) (bool, error) {
	result, err := w.Fix(ctx, workflow.FixOptions{Finding: id})
	// A conflict with no attempt is the refusal of a dirty tree, which the walk's own first fix leaves behind.
	if _, dirty := errors.AsType[*workflow.ConflictError](err); dirty && result == nil {
		var answer string
		answer, err = w.ask(ctx, "There are uncommitted changes. Fix on top of them? [y/N] ")
		if !strings.HasPrefix(strings.ToLower(answer), "y") {
			return false, err
		}
		result, err = w.Fix(ctx, workflow.FixOptions{Finding: id, AllowDirty: true})
	}
	if err != nil {
		return false, err
	}
	w.say("%s`%s undo` takes it back.\n", w.Screen.Attempt(result), w.Screen.Program)
	return true, nil
}

func (w *Walk) edit(ctx context.Context, id string) error {
	detail, err := w.Workspace.Show(ctx, id)
	if err != nil {
		return err
	}
	path, line, err := citedFile(w.Workspace.Root(), detail.Item.Finding)
	if err == nil {
		err = w.Edit(ctx, path, line)
	}
	if err == nil {
		w.say("If you fixed it, m marks it so.\n")
	}
	return err
}

// ask reads only while it waits for an answer, so that it takes no key from an editor.
func (w *Walk) ask(ctx context.Context, question string) (string, error) {
	w.say("%s", question)
	type answer struct {
		line string
		err  error
	}
	answered := make(chan answer, 1)
	go func() {
		line, err := w.lines.ReadString('\n')
		answered <- answer{line, err}
	}()
	select {
	case <-ctx.Done():
		w.say("\n")
		return "", workflow.ErrInterrupted
	case got := <-answered:
		if got.err != nil {
			w.say("\n")
			return "", errQuit // Ctrl-D, or a terminal that is gone.
		}
		return strings.TrimSpace(got.line), nil
	}
}

func (w *Walk) say(format string, args ...any) {
	fmt.Fprintf(w.Out, format, args...) // A terminal that is gone fails the next read too.
}
