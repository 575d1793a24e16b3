package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/state"
)

// Discussion is a pull request with its comments, as they were read at one moment.
//
// Every command gets one reply, whose marker names it. So the pull request itself says
// which commands are still open, and which findings were dismissed.
type Discussion struct {
	Pull Pull
	// Report is the one that the summary remembers, or nil. Its texts are abridged.
	Report *report.Report
	// Dismissed holds the dismissed findings, oldest first. The dismissal ends each one's history.
	Dismissed []state.Finding

	pub      *Publisher
	comments []Comment
	// replies holds the kind of our reply to each command, by the command's key.
	replies map[string]markerKind
	writers map[string]bool
}

// Discussion reads the target's pull request and its comments.
func (pub *Publisher) Discussion(ctx context.Context) (_ *Discussion, err error) {
	d := &Discussion{pub: pub, replies: map[string]markerKind{}, writers: map[string]bool{}}
	if d.Pull, err = pub.Pull(ctx); err != nil {
		return nil, err
	}
	if err = pub.identify(ctx); err != nil {
		return nil, err
	}
	err = pub.retry(ctx, "read the comments", func() (err error) {
		d.comments, err = pub.allComments(ctx)
		return err
	})
	for _, comment := range d.comments {
		m, _, ok := pub.ownMarker(comment)
		switch {
		case !ok, m.kind == findingMarker, m.kind == resolvedMarker:
		case m.kind == summaryMarker:
			if d.Report == nil {
				d.Report = unpack[report.Report](m.data)
			}
		default:
			d.replies[m.subject] = m.kind
			if finding := unpack[state.Finding](m.data); m.kind == dismissedMarker && finding != nil && len(finding.History) > 0 {
				d.Dismissed = append(d.Dismissed, *finding)
			}
		}
	}
	return d, err
}

func (pub *Publisher) allComments(ctx context.Context) ([]Comment, error) {
	comments, err := pub.api.Comments(ctx, Conversation)
	if err != nil {
		return nil, err
	}
	inline, err := pub.api.Comments(ctx, Inline)
	comments = append(comments, inline...)
	slices.SortStableFunc(comments, func(a, b Comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return comments, err
}

// Open returns the commands that have no reply, oldest first. Our own comments are never among them,
// nor those in the thread of a job that reviews another folder.
func (d *Discussion) Open() []Command {
	if d.pub.options.CommandsPerHour == 0 || !d.pub.takesComments() {
		return nil
	}
	var commands []Command
	for _, comment := range d.comments {
		verb, text, ok := ParseCommand(comment.Body)
		if !ok || d.pub.isOurs(comment) || d.replies[comment.Key()] != "" {
			continue
		}
		if own, other := d.findingsAbove(comment); len(own) > 0 || !other {
			commands = append(commands, Command{Comment: comment, Verb: verb, Text: text})
		}
	}
	return commands
}

// earlier returns the comments that come before one in its thread.
func (d *Discussion) earlier(comment Comment) []Comment {
	var before []Comment
	for _, other := range d.comments {
		if other.Key() == comment.Key() {
			break
		}
		if comment.Thread != "" && other.Thread == comment.Thread {
			before = append(before, other)
		}
	}
	return before
}

// findingsAbove returns the subjects of our findings in a comment's thread, and whether it holds one of another scope.
func (d *Discussion) findingsAbove(comment Comment) (subjects []string, otherScope bool) {
	for _, other := range d.earlier(comment) {
		m, _, ok := d.pub.anyMarker(other)
		switch {
		case !ok || m.kind != findingMarker && m.kind != resolvedMarker:
		case m.scope == d.pub.scope():
			subjects = append(subjects, m.subject)
		default:
			otherScope = true
		}
	}
	return subjects, otherScope
}

// About returns the findings of r in whose thread a command stands, and whether that is a finding's thread at all.
// There can be several on Gitea, where a thread is all that stands on one line.
func (d *Discussion) About(command Command, r *report.Report) (items []report.Item, inThread bool) {
	subjects, _ := d.findingsAbove(command.Comment)
	if r != nil {
		for _, item := range r.Items {
			if slices.Contains(subjects, subjectOf(item)) {
				items = append(items, item)
			}
		}
	}
	return items, len(subjects) > 0
}

// Thread returns what was said before a command in its thread, without our hidden lines.
func (d *Discussion) Thread(command Command) []Comment {
	thread := d.earlier(command.Comment)
	for i, comment := range thread {
		if _, visible, ok := d.pub.anyMarker(comment); ok {
			thread[i].Body = visible
		}
	}
	return thread
}

// Admit reports whether a command may be carried out. If not, it tells the author why.
func (d *Discussion) Admit(ctx context.Context, command Command) (bool, error) {
	writer, known := d.writers[command.Author]
	if !known {
		err := d.pub.retry(ctx, "read a commenter's permission", func() (err error) {
			writer, err = d.pub.api.MayWrite(ctx, command.Comment)
			return err
		})
		if errors.Is(err, ErrForbidden) {
			return false, d.refuse(ctx, command, deniedMarker, "I cannot check your permission: "+report.Inline(err.Error())+".")
		}
		if err != nil {
			return false, err
		}
		d.writers[command.Author] = writer
	}
	switch limit := d.pub.options.CommandsPerHour; {
	case !writer:
		return false, d.refuse(ctx, command, deniedMarker, "only people who may write to this repository can give commands.")
	case len(d.repliedBefore(command, answeredMarker, dismissedMarker)) >= limit:
		return false, d.refuse(ctx, command, limitedMarker,
			fmt.Sprintf("a pull request takes %d commands an hour. This one, and any others until the hour is over, will not be carried out.", limit))
	case command.Verb == Dismiss && !d.pub.options.AuthorMayDismiss && strings.EqualFold(command.Author, d.Pull.Author):
		return false, d.Reply(ctx, command, "the author of a pull request may not dismiss its findings here. Ask someone else with write access.")
	default:
		return true, nil
	}
}

// repliedBefore returns the commands of the hour before one that got a reply of these kinds.
// It goes by the forge's clock, so that it has the same result whenever it is asked.
func (d *Discussion) repliedBefore(command Command, kinds ...markerKind) []Comment {
	var replied []Comment
	for _, other := range d.comments {
		if other.Key() == command.Key() {
			break
		}
		if command.CreatedAt.Sub(other.CreatedAt) < time.Hour && slices.Contains(kinds, d.replies[other.Key()]) {
			replied = append(replied, other)
		}
	}
	return replied
}

// refuse tells a person once an hour, and few people at all, so that nobody can make us flood a pull request.
func (d *Discussion) refuse(ctx context.Context, command Command, kind markerKind, markdown string) error {
	const maxRefusalsPerHour = 5
	told := d.repliedBefore(command, kind)
	if len(told) >= maxRefusalsPerHour || slices.ContainsFunc(told, func(c Comment) bool { return c.Author == command.Author }) {
		return nil
	}
	return d.reply(ctx, command, marker{kind: kind}, markdown)
}

// Reply answers a command with Markdown that follows its author's name. The caller escapes what it quotes.
func (d *Discussion) Reply(ctx context.Context, command Command, markdown string) error {
	return d.reply(ctx, command, marker{kind: answeredMarker}, markdown)
}

// ReplyDismissed is [Discussion.Reply] for a command that dismissed a finding, which the reply remembers.
func (d *Discussion) ReplyDismissed(ctx context.Context, command Command, finding state.Finding, markdown string) error {
	return d.reply(ctx, command, marker{kind: dismissedMarker, data: pack(abridge(finding, maxRememberedText))}, markdown)
}

func (d *Discussion) reply(ctx context.Context, command Command, m marker, markdown string) error {
	pub := d.pub
	m.scope, m.subject = pub.scope(), command.Key()
	body, sent := m.on("@"+command.Author+" "+markdown), false
	err := pub.retry(ctx, "reply to a command", func() error {
		if sent {
			// The reply may have landed although its answer was lost.
			comments, err := pub.allComments(ctx)
			if err != nil || slices.ContainsFunc(comments, func(c Comment) bool {
				other, _, ok := pub.ownMarker(c)
				return ok && other.subject == m.subject
			}) {
				return err
			}
		}
		if sent = true; command.Thread != "" {
			err := pub.api.Reply(ctx, command.Comment, body)
			if !errors.Is(err, ErrRejected) && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrPendingReview) {
				return err
			}
		}
		_, err := pub.api.AddComment(ctx, body)
		return err
	})
	if err == nil {
		d.replies[m.subject] = m.kind
	}
	return err
}
