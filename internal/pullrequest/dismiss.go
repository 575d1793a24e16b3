package pullrequest

import (
	"context"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxReasonBytes is as much of a reason as is kept.
const maxReasonBytes = 1500

func (r *Responder) dismiss(ctx context.Context, command forge.Command) (done bool, _ error) {
	item, reason, problem := r.findDismissed(command)
	if problem != "" {
		return false, r.Discussion.Reply(ctx, command, problem)
	}
	note := fmt.Sprintf("Dismissed by %s: %s", command.Author, text.Clip(text.OneLine(r.Redact(reason)), maxReasonBytes))
	finding, err := decide(ctx, r.Store, r.Report, item.Finding, state.Decision{Status: state.FindingFalsePositive, Note: state.OptionalString(note), By: command.Author})
	if err != nil {
		return false, err
	}
	now, err := r.Republish(ctx)
	if err != nil {
		return false, err
	}
	said := "dismissed " + report.Inline("`"+finding.ID+"`") + ", “" + report.Inline(text.Clip(finding.Title, maxCauseBytes)) + "”."
	return true, r.Discussion.ReplyDismissed(ctx, command, finding, said+standing(now))
}

// findDismissed returns the finding that a dismissal is about and its reason, or else Markdown that says what is wrong.
func (r *Responder) findDismissed(command forge.Command) (_ report.Item, reason, problem string) {
	items, inThread := r.Discussion.About(command, r.Report)
	if inThread > 1 {
		items = nil
	}
	id, reason := cutID(command.Text)
	if id != "" {
		items = withID(r.Report, id)
	}
	switch {
	case r.Report == nil:
		problem = "this pull request has no review to dismiss a finding of, or one too large to keep here. " +
			"Try `/clawrun review`, or `clawrun triage` where the state is."
	case len(items) == 1 && reason == "":
		problem = "please give a reason, as in `/clawrun dismiss " + strings.TrimSpace(text.Clip(id, maxIDBytes)+" the caller checks this") + "`."
	case len(items) == 1:
		return items[0], reason, ""
	case id != "" && len(items) == 0:
		problem = "the latest review has no finding `" + text.Clip(id, maxIDBytes) + "`."
	case id == "" && inThread == 1 && len(items) == 0:
		problem = "the latest review no longer has this finding."
	default:
		problem = "please say which finding, as in `/clawrun dismiss ID REASON`. Its id is in its details."
	}
	return report.Item{}, "", problem
}

const maxIDBytes = 100

// cutID splits off a finding's id, which may stand in backticks. It returns none that could be markup.
func cutID(arguments string) (id, rest string) {
	word, rest := forge.CutWord(arguments)
	id = strings.ToLower(strings.Trim(word, "`:,"))
	if !strings.HasPrefix(id, "fnd_") || strings.Trim(id, "abcdefghijklmnopqrstuvwxyz0123456789_-") != "" {
		return "", arguments
	}
	return id, rest
}

// withID returns the findings whose ids start with a prefix. One that is too short could match by chance.
func withID(r *report.Report, prefix string) (items []report.Item) {
	if r == nil || len(prefix) < len("fnd_3e6") {
		return nil
	}
	for _, item := range r.Items {
		if strings.HasPrefix(item.Finding.ID, prefix) {
			items = append(items, item)
		}
	}
	return items
}

// standing is a sentence on the verdict, after a space.
func standing(r *report.Report) string {
	if r == nil {
		return ""
	}
	blocking := 0
	for _, item := range r.Items {
		if r.Blocks(item) {
			blocking++
		}
	}
	switch {
	case blocking == 1:
		return " 1 finding still blocks this change."
	case blocking > 1:
		return fmt.Sprintf(" %d findings still block this change.", blocking)
	case r.Unfinished():
		return " The review is still incomplete."
	default:
		return " Nothing blocks this change now."
	}
}
