package forge

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
	"github.com/clawrun/clawrun/state"
)

// summary is our comment on a pull request as a whole.
type summary struct {
	Comment
	marker
	summaryMemory
	visible string
}

// summaryMemory is what a summary remembers beside its report.
type summaryMemory struct {
	standing
	// Since is when the pull request had last changed, by the forge's clock, as the summary first spoke of this head and base.
	Since time.Time `json:"since,omitzero"`
	// Quiet holds the latest commands that were read and needed no answer.
	Quiet []string `json:"quiet,omitempty"`
}

// summaries returns our summaries on a pull request. There are two only after a race.
func (pub *Publisher) summaries(ctx context.Context, api API) ([]summary, error) {
	comments, err := api.Comments(ctx, Conversation)
	return pub.summariesIn(comments), err
}

func (pub *Publisher) summariesIn(comments []Comment) (ours []summary) {
	for _, comment := range comments {
		m, visible, ok := pub.ownMarker(comment)
		if !ok || m.kind != summaryMarker {
			continue
		}
		s := summary{Comment: comment, marker: m, visible: visible}
		if memory := unpack[summaryMemory](m.memory); memory != nil {
			s.summaryMemory = *memory
		}
		s.url = comment.URL
		ours = append(ours, s)
	}
	return ours
}

// isOf reports whether the summary speaks of a commit and of the pull request's present base.
func (s summary) isOf(commit string, pull Pull) bool {
	return s.subject == commit && cmp.Or(s.BaseBranch, pull.BaseBranch) == pull.BaseBranch
}

// recallAll returns the report of the first summary, which may be nil, and the union of their records.
func (pub *Publisher) recallAll(ours []summary) (last *report.Report, record *findings.Record) {
	record = &findings.Record{Name: pub.ChangeName()}
	for _, s := range slices.Backward(ours) {
		var copied *findings.Record
		last, copied = recall(s.data, record.Name)
		record.Merge(copied)
	}
	return last, record
}

// syncSummary leaves at most one summary comment of ours on the pull request, and sets p.own to what that says.
func (p *publication) syncSummary(ctx context.Context) error {
	ours, err := p.summaries(ctx, p.api)
	if err != nil {
		return err
	}
	var old summary
	if len(ours) > 0 {
		old = ours[0]
	}
	next, isWanted := p.nextSummary(old, ours)
	if body := next.body(); isWanted && body != old.Body {
		if len(ours) == 0 {
			old.Comment, err = p.api.AddComment(ctx, body)
		} else {
			_, err = p.api.EditComment(ctx, Conversation, old.ID, body)
		}
		if err != nil {
			return err
		}
		p.isNews = p.isHead() && (old.subject != p.commit || old.status("").Description != p.own.status("").Description)
	}
	p.result.Summary, p.own.url = old.URL, old.URL
	// Two jobs that start together can each create one, and the second would go stale.
	for i := 1; isWanted && i < len(ours); i++ {
		if err := p.api.DeleteComment(ctx, ours[i].ID); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// nextSummary returns what the summary should be, and whether it is to be written.
func (p *publication) nextSummary(old summary, ours []summary) (_ summary, isWanted bool) {
	last, record := p.recallAll(ours)
	record.Merge(p.change.Record)
	p.record = record
	if last != nil {
		findings.Reconsider(last, slices.Concat(p.decided, record.Findings))
	}
	switch {
	case p.isRepeat && old.isOf(p.commit, p.pull) && (old.Notice || last == nil):
		p.own = &old.standing
	case p.isRepeat && old.isOf(p.commit, p.pull) && p.isLaxPass(last):
		p.own = notice(StatusPending, "the gate has become stricter, so write /clawrun review")
	case p.isRepeat && old.isOf(p.commit, p.pull):
		p.report, p.own = last, standingOf(last)
	case p.report != nil && p.hasMissed(last):
		p.report, p.own, p.missedFindings = nil, notice(StatusError, ErrMissedFindings.Error()), true
	}
	p.own.BaseBranch = p.pull.BaseBranch
	isRoutine := p.own.Description == inProgress && len(p.siblings) == 0 || strings.HasPrefix(p.own.Description, skipped) || !p.pull.Open
	switch {
	// A slow run of an old commit must not replace what is said of the head.
	case !p.isHead() && (p.own.Notice || old.subject == p.pull.Head):
		return old, false
	case !p.isRepeat && old.subject == p.commit && old.outlasts(*p.own) && !p.isLaxPass(last), p.retargeted() && old.isOf(p.commit, p.pull):
		// Only the name of the base branch may be new, where it has the same merge base.
		old.BaseBranch = p.pull.BaseBranch
		p.report, p.own = nil, &old.standing
		return old, true
	// People are notified only of a new comment, so the first should have something to tell.
	case len(ours) == 0 && p.own.Notice && isRoutine:
		p.isNews = p.isFirstNotice
		return old, false
	}
	if !old.isOf(p.commit, p.pull) {
		old.Since = p.pull.UpdatedAt
	}
	if p.isHead() {
		p.own.applyOverrides(record, p.pull, cmp.Or(p.report, last))
	}
	if len(ours) > 1 || p.report != nil || p.change.Record != nil {
		old.data = remember(cmp.Or(p.report, last, &report.Report{}), record)
	}
	return p.rewritten(old), true
}

// isLaxPass reports whether the last report, which may be nil, found no blocker under a laxer threshold than today's.
// It cannot just be judged again, since a review keeps and checks more of what gates.
func (p *publication) isLaxPass(last *report.Report) bool {
	return last != nil && last.Verdict != state.VerdictFail && p.options.FailOn != "" &&
		p.options.FailOn.Rank() > cmp.Or(last.FailOn, state.SeverityHigh).Rank()
}

// hasMissed reports whether the review knew nothing of a finding that blocked the last one, as when it could not read the summary.
func (p *publication) hasMissed(last *report.Report) bool {
	return last != nil && p.change.Record != nil && slices.ContainsFunc(last.Items, func(item report.Item) bool {
		isReported := slices.ContainsFunc(p.report.Items, func(now report.Item) bool { return now.Finding.ID == item.Finding.ID })
		mayGate := findings.MayGate(item.Finding.Severity, cmp.Or(p.report.FailOn, state.SeverityHigh))
		return item.Active() && mayGate && p.record.Has(item.Finding.ID) && !isReported && p.report.Verdict != state.VerdictFail
	})
}

func (s summary) body() string {
	s.memory = pack(s.summaryMemory)
	return s.on(s.visible)
}

func (p *publication) rewritten(s summary) summary {
	s.kind, s.scope, s.subject, s.standing, s.visible = summaryMarker, p.scope(), p.commit, *p.own, ""
	if p.options.Prefix != "" {
		s.visible = "> Folder: " + report.Inline(p.options.Prefix) + "\n\n"
	}
	if p.report != nil {
		s.visible += p.view().Overview(p.report, p.info.MaxBodyBytes-len(s.body())-len("\n\n"))
		return s
	}
	const maxNoticeBytes = 1000
	s.visible += fmt.Sprintf("## clawrun review\n\n**Commit %.10s:** %s", p.commit, report.Inline(text.Clip(s.Description, maxNoticeBytes)))
	if s.Override != "" {
		s.visible += "\n\nIt is " + report.Inline(s.Override)
	}
	return s
}
