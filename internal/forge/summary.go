package forge

import (
	"context"
	"errors"
	"fmt"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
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
	p.result.Summary, p.own.url = old.URL, old.URL
	switch {
	// A slow run of an old commit must not replace what is said of the head.
	case !p.isHead() && (p.own.Notice || old.subject == p.pull.Head):
		return nil
	case old.subject == p.commit && p.yieldsTo(old.standing):
		p.own = &old.standing
		if p.own.BaseBranch == p.pull.BaseBranch || !p.own.Settled {
			return nil
		}
		// The new base branch has the same merge base.
		old.BaseBranch = p.pull.BaseBranch
		_, err = p.api.EditComment(ctx, Conversation, old.ID, old.body())
		return err
	// People are notified only of a new comment, so the first should have findings to show.
	case len(ours) == 0 && p.own.Notice && (len(p.siblings) == 0 || p.own.State == StatusSuccess):
		p.isNews = p.own.State == StatusPending && !p.pull.Draft
		return nil
	}
	if body := p.summaryBody(old); body != old.Body {
		if len(ours) == 0 {
			old.Comment, err = p.api.AddComment(ctx, body)
		} else {
			_, err = p.api.EditComment(ctx, Conversation, old.ID, body)
		}
		if err != nil {
			return err
		}
		p.isNews = p.isHead() && (old.subject != p.commit || old.Description != p.own.Description)
		p.result.Summary, p.own.url = old.URL, old.URL
	}
	// Two jobs that start together can each create one, and the second would go stale.
	for _, duplicate := range ours[min(1, len(ours)):] {
		if err := p.api.DeleteComment(ctx, duplicate.ID); err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
	}
	return nil
}

// yieldsTo reports whether what the summary says of the same commit is to stay.
func (p *publication) yieldsTo(old standing) bool {
	// A report that is published again after a decision must not stand in for a review that has begun since.
	republished := p.report != nil && p.change.Diff == nil
	return old.outlasts(*p.own) || republished && old.Notice || p.retargeted() && old.BaseBranch == p.pull.BaseBranch
}

func (s summary) body() string {
	s.memory = pack(s.summaryMemory)
	return s.on(s.visible)
}

func (p *publication) summaryBody(s summary) string {
	s.kind, s.scope, s.subject, s.standing, s.visible = summaryMarker, p.scope(), p.commit, *p.own, ""
	if p.options.Prefix != "" {
		s.visible = "> Folder: " + report.Inline(p.options.Prefix) + "\n\n"
	}
	if p.own.Notice {
		const maxNoticeBytes = 1000
		s.visible += fmt.Sprintf("## clawrun review\n\nCommit %s: %s", p.commit, report.Inline(text.Clip(p.own.Description, maxNoticeBytes)))
		return s.body()
	}
	view := p.view()
	_, record := recall(s.data, p.ChangeName())
	record.Merge(p.change.Record)
	s.data = remember(p.report, record)
	s.visible += view.Overview(p.report, p.info.MaxBodyBytes-len(s.body())-len("\n\n"))
	return s.body()
}
