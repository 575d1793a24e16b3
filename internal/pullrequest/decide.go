package pullrequest

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/history"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// maxReasonBytes is as much of a reason as is kept.
const maxReasonBytes = 1500

// decisions holds the status that each verb gives a finding, and how that is told.
var decisions = map[forge.Verb]struct {
	status state.FindingStatus
	done   string
}{
	forge.Dismiss: {state.FindingFalsePositive, "Dismissed"},
	forge.Accept:  {state.FindingWontFix, "Accepted"},
	forge.Reopen:  {state.FindingOpen, "Reopened"},
}

// decide carries out dismiss, accept and reopen.
func (r *Responder) decide(ctx context.Context, command forge.Command) (done bool, _ error) {
	threadItems, inThread := r.Discussion.About(command, r.Report)
	item, reason, problem := findMeant(command, r.Report, threadItems, inThread)
	if problem != "" {
		return false, r.Discussion.Reply(ctx, command, problem)
	}
	how := decisions[command.Verb]
	note := strings.TrimSuffix(fmt.Sprintf("%s by %s: %s", how.done, command.Author, r.reason(reason)), ": ")
	finding, err := r.storeTriage(ctx, item.Finding, state.Decision{Status: how.status, Note: state.OptionalString(note), By: command.Author})
	if err != nil {
		return false, err
	}
	// Later commands see the decision even if nobody can be told of it.
	findings.Reconsider(r.Report, []state.Finding{finding})
	now, err := r.Republish(ctx, &findings.Record{Name: r.Discussion.Record.Name, Findings: []state.Finding{finding}})
	if err != nil {
		return false, err
	}
	return true, r.Discussion.ReplyDecided(ctx, command, finding, strings.ToLower(how.done)+" "+name(item)+"."+standing(now))
}

// override lets the head pass without a complete review.
func (r *Responder) override(ctx context.Context, command forge.Command) (done bool, _ error) {
	d, reason := r.Discussion, r.reason(reasonOf(command, command.Text))
	var problem string
	switch {
	case reason == "":
		problem = "please give a reason, as in `/clawrun override the model is down, and I have read the change`."
	case r.Report != nil && r.Report.Blocking() > 0:
		problem = "an override excuses no finding." + standing(r.Report) + " Use `/clawrun accept ID REASON` first."
	case !d.SawHead(command):
		problem = "that may have been meant for another commit than " + d.Pull.Head + ". Say it again once the summary names this one."
	case d.HeadHasVerdict():
		problem = "the review is complete, so there is nothing to override."
	}
	if problem != "" {
		return false, d.Reply(ctx, command, problem)
	}
	record := &findings.Record{Name: d.Record.Name, Overrides: []findings.Override{
		{Head: d.Pull.Head, BaseBranch: d.Pull.BaseBranch, By: command.Author, Reason: reason, At: state.Now()},
	}}
	if err := history.SaveRecord(ctx, r.Store, record); err != nil {
		return false, err
	}
	if _, err := r.Republish(ctx, record); err != nil {
		return false, err
	}
	return true, d.Reply(ctx, command, d.Pull.Head+" passes without a complete review. A push or a finding that blocks ends that.")
}

func (r *Responder) reason(given string) string {
	return text.Clip(text.OneLine(r.Redact(given)), maxReasonBytes)
}

// reasonOf falls back on what came before the command, unless that is one word, such as a greeting.
func reasonOf(command forge.Command, after string) string {
	if after == "" && len(strings.Fields(command.Before)) > 1 {
		return command.Before
	}
	return after
}

func name(item report.Item) string {
	return report.Inline("`"+item.Finding.ID+"`") + ", “" + report.Inline(text.Clip(item.Finding.Title, maxEchoBytes)) + "”"
}

// findMeant returns the finding that a decision is about and its reason, or else Markdown that says what is wrong.
// items are those of the command's thread, which has inThread findings.
func findMeant(command forge.Command, r *report.Report, items []report.Item, inThread int) (_ report.Item, reason, problem string) {
	if r == nil {
		return report.Item{}, "", "this pull request has no review that I can find. Try `/clawrun review`."
	}
	id, reason := cutID(command.Text)
	reason = reasonOf(command, reason)
	wanted, usage := findings.Open, fmt.Sprintf("/clawrun %s ID REASON", command.Verb)
	if command.Verb == forge.Reopen {
		wanted, usage = findings.Dismissed, "/clawrun reopen ID"
	}
	switch {
	case id != "":
		items, inThread = withID(r, id), 0
	case inThread == 0:
		items = slices.DeleteFunc(slices.Clone(r.Items), func(item report.Item) bool { return item.Existing || findings.StandingOf(&item.Finding) != wanted })
	}
	switch {
	case len(items) == 0 && id != "":
		problem = "the latest review has no finding `" + text.Clip(id, maxIDBytes) + "`."
	case len(items) == 0 && inThread > 0:
		problem = "the latest review no longer has this finding."
	case len(items) == 0:
		problem = fmt.Sprintf("there is no %s finding to %s.", wanted, command.Verb)
	case len(items) > 1 || inThread > 1:
		const maxChoices = 10
		problem = "please say which finding, as in `" + usage + "`:\n"
		for _, item := range items[:min(len(items), maxChoices)] {
			problem += "\n* " + name(item)
		}
	case command.Verb != forge.Reopen && items[0].Finding.Status == state.FindingFixed:
		problem = name(items[0]) + " is fixed already."
	case command.Verb != forge.Reopen && reason == "":
		problem = fmt.Sprintf("please give a reason, as in `/clawrun %s %s`.", command.Verb, strings.TrimSpace(text.Clip(id, maxIDBytes)+" the caller checks this"))
	default:
		return items[0], reason, ""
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
	if r == nil || r.IsAdvisory() {
		return ""
	}
	switch blocking := r.Blocking(); {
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
