package forge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/clawrun/clawrun/internal/findings"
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
	// Record is the change's record, as the summary, or else our threads, and our replies remember it. It may be empty.
	Record *findings.Record
	// Decided holds the findings that commands have decided on, oldest first. The decision ends each one's history.
	Decided []state.Finding

	pub      *Publisher
	comments []Comment
	summary  summary
	// replies holds the kinds of our replies to each comment, by its key. An edit can earn it another.
	replies map[string][]markerKind
	// done holds the versions of the commands that have been dealt with.
	done map[string]bool
	// continues leads from a thread that a reply of ours had to start to the thread of its command.
	continues map[string]string
	roles     map[string]Role
}

// Discussion reads the target's pull request and its comments.
func (pub *Publisher) Discussion(ctx context.Context) (_ *Discussion, err error) {
	d := &Discussion{pub: pub, replies: map[string][]markerKind{}, done: map[string]bool{}, continues: map[string]string{}, roles: map[string]Role{}}
	if d.Pull, err = pub.Pull(ctx); err != nil {
		return nil, err
	}
	if err = pub.identify(ctx); err != nil {
		return nil, err
	}
	err = pub.retry(ctx, "read the comments", func() (err error) {
		d.comments, err = pub.comments(ctx, Conversation, Inline, ReviewText)
		return err
	})
	summaries := pub.summariesIn(d.comments)
	d.Report, d.Record = pub.recallAll(summaries)
	if len(summaries) > 0 {
		d.summary = summaries[0]
	}
	for _, version := range d.summary.Quiet {
		d.noteReply(version, answeredMarker)
	}
	threads := map[string]string{}
	for _, comment := range d.comments {
		m, _, ok := pub.ownMarker(comment)
		if ok && m.kind == findingMarker && d.Report == nil {
			if memory := unpack[threadMemory](m.data); memory != nil && memory.Finding != nil {
				d.Record.MergeFinding(*memory.Finding)
			}
		}
		if ok && slices.Contains([]markerKind{answeredMarker, dismissedMarker, deniedMarker, limitedMarker}, m.kind) {
			asked := threads[d.noteReply(m.subject, m.kind)]
			if asked != "" && comment.Thread != "" && d.continues[comment.Thread] == "" {
				d.continues[comment.Thread] = asked
			}
			if finding := unpack[state.Finding](m.data); m.kind == dismissedMarker && finding != nil && len(finding.History) > 0 {
				// An earlier release named no change, and knew a change's findings by their sightings.
				if finding.Change == d.Record.Name || finding.Change == "" && slices.ContainsFunc(finding.Sightings, func(s state.Grounds) bool { return s.Change }) {
					finding.Change = d.Record.Name
					d.Record.MergeFinding(*finding)
				}
				d.Decided = append(d.Decided, *finding)
			}
		}
		threads[comment.Key()] = d.threadOf(comment)
	}
	return d, err
}

func (d *Discussion) noteReply(version string, kind markerKind) (key string) {
	key, _, _ = strings.Cut(version, ".")
	d.done[version], d.replies[key] = true, append(d.replies[key], kind)
	return key
}

func (pub *Publisher) comments(ctx context.Context, kinds ...CommentKind) (all []Comment, _ error) {
	for _, kind := range kinds {
		comments, err := pub.api.Comments(ctx, kind)
		if err != nil {
			return nil, err
		}
		all = append(all, comments...)
	}
	slices.SortStableFunc(all, func(a, b Comment) int { return a.CreatedAt.Compare(b.CreatedAt) })
	return all, nil
}

// Open returns the commands that have no reply, oldest first. Our own comments are never among them,
// nor those in the thread of a job that reviews another folder.
func (d *Discussion) Open() []Command {
	// impliedFor is how long a mention or a plain reply waits for an answer. After that people have moved on.
	const impliedFor = 24 * time.Hour
	if d.pub.options.CommandsPerHour == 0 || !d.pub.takesComments() {
		return nil
	}
	var commands []Command
	for _, comment := range d.comments {
		// A reply that names no version answers them all.
		if d.pub.isOurs(comment) || strings.HasPrefix(comment.Body, MarkerPrefix) || d.done[comment.Key()] {
			continue
		}
		command, ok := ParseCommand(comment)
		if !ok && time.Since(comment.CreatedAt) < impliedFor && d.addressesUs(comment) {
			command, ok = Command{Comment: comment, Verb: Ask, Text: strings.TrimSpace(comment.Body), Implied: true}, true
		}
		if !ok || d.done[command.Version()] {
			continue
		}
		if own, other := d.findingsAbove(comment); len(own) > 0 || !other {
			commands = append(commands, command)
		}
	}
	return commands
}

// HeadHasVerdict reports whether the summary has a verdict on the head.
func (d *Discussion) HeadHasVerdict() bool {
	return d.summary.isOf(d.Pull.Head, d.Pull) && d.summary.Settled
}

// SawHead reports whether a command was given on the present head and base, and not before a push.
func (d *Discussion) SawHead(command Command) bool {
	return d.summary.isOf(d.Pull.Head, d.Pull) && !command.CreatedAt.Before(d.summary.Since)
}

// Admit reports whether a command may be carried out. If not, it tells the author why.
func (d *Discussion) Admit(ctx context.Context, command Command) (bool, error) {
	role, known := d.roles[command.Author]
	if !known {
		err := d.pub.retry(ctx, "read a commenter's permission", func() (err error) {
			role, err = d.pub.api.Role(ctx, command.Comment)
			return err
		})
		if errors.Is(err, ErrForbidden) {
			return false, d.refuse(ctx, command, deniedMarker, "I cannot check your permission: "+report.Inline(err.Error())+".")
		}
		if err != nil {
			return false, err
		}
		d.roles[command.Author] = role
	}
	barsAuthor := command.Verb == Override || (command.Verb == Dismiss || command.Verb == Accept) && !d.pub.options.AuthorMayDismiss
	switch limit := d.pub.options.CommandsPerHour; {
	case role < Writer:
		return false, d.refuse(ctx, command, deniedMarker, "only people who may write to this repository can give commands.")
	case len(d.repliedBefore(command, answeredMarker, dismissedMarker)) >= limit:
		return false, d.refuse(ctx, command, limitedMarker,
			fmt.Sprintf("a pull request takes %d commands an hour. This one, and any others until the hour is over, will not be carried out.", limit))
	case command.Verb == Override && role < Maintainer:
		return false, d.Reply(ctx, command, "only a maintainer of this repository may override the review.")
	case barsAuthor && strings.EqualFold(command.Author, d.Pull.Author):
		return false, d.Reply(ctx, command, "the author of a pull request may not "+string(command.Verb)+" anything on it. Ask someone else.")
	case barsAuthor && command.Edited():
		return false, d.Reply(ctx, command, "I cannot see who edited that comment, so please give the command in a new one.")
	default:
		return true, nil
	}
}

// repliedBefore returns a comment for each reply of these kinds to a command of the hour before one.
// It goes by the forge's clock, so that a command which was over the limit stays so.
func (d *Discussion) repliedBefore(command Command, kinds ...markerKind) (replied []Comment) {
	for _, other := range d.comments {
		age := command.writtenAt().Sub(other.writtenAt())
		for _, kind := range d.replies[other.Key()] {
			if age >= 0 && age < time.Hour && slices.Contains(kinds, kind) {
				replied = append(replied, other)
			}
		}
	}
	return replied
}

// refuse tells a person once an hour, and few people at all, so that nobody can make us flood a pull request.
func (d *Discussion) refuse(ctx context.Context, command Command, kind markerKind, markdown string) error {
	const maxRefusalsPerHour = 5
	told := d.repliedBefore(command, kind)
	if command.Implied || len(told) >= maxRefusalsPerHour || slices.ContainsFunc(told, func(c Comment) bool { return c.Author == command.Author }) {
		return nil
	}
	return d.reply(ctx, command, marker{kind: kind}, markdown)
}

// Reply answers a command with Markdown that follows its author's name. The caller escapes what it quotes.
func (d *Discussion) Reply(ctx context.Context, command Command, markdown string) error {
	return d.reply(ctx, command, marker{kind: answeredMarker}, markdown)
}

// ReplyDecided is [Discussion.Reply] for a command that decided on a finding, which the reply remembers.
func (d *Discussion) ReplyDecided(ctx context.Context, command Command, finding state.Finding, markdown string) error {
	return d.reply(ctx, command, marker{kind: dismissedMarker, data: pack(abridge(finding, maxRememberedText))}, markdown)
}

// LeaveUnanswered notes in the summary that a command was read, so that nobody pays to read it again.
func (d *Discussion) LeaveUnanswered(ctx context.Context, command Command) error {
	const maxQuiet = 200
	d.noteReply(command.Version(), answeredMarker)
	return d.pub.retry(ctx, "note a comment as read", func() error {
		summaries, err := d.pub.summaries(ctx, d.pub.api)
		if err != nil || len(summaries) == 0 {
			return err
		}
		s := summaries[0]
		s.Quiet = append(s.Quiet[max(0, len(s.Quiet)-maxQuiet):], command.Version())
		_, err = d.pub.api.EditComment(ctx, Conversation, s.ID, s.body())
		return err
	})
}

// reply goes to the command's thread if it has one that takes it, and else to the conversation.
func (d *Discussion) reply(ctx context.Context, command Command, m marker, markdown string) error {
	pub := d.pub
	m.scope, m.subject = pub.scope(), command.Version()
	body, sent := "@"+command.Author+" "+markdown, false
	err := pub.retry(ctx, "reply to a command", func() error {
		if sent {
			// The reply may have landed although its answer was lost.
			comments, err := pub.comments(ctx, Conversation, Inline)
			if err != nil || slices.ContainsFunc(comments, func(c Comment) bool {
				other, _, ok := pub.ownMarker(c)
				return ok && other.subject == m.subject
			}) {
				return err
			}
		}
		sent = true
		var link string
		if command.Thread != "" {
			err := pub.api.Reply(ctx, command.Comment, d.hasMoved(command.Comment), m.on(body))
			if !errors.Is(err, ErrRejected) && !errors.Is(err, ErrNotFound) && !errors.Is(err, ErrPendingReview) {
				return err
			}
			link = "\n\n<sub>In reply to [this comment](" + command.URL + ").</sub>"
		}
		_, err := pub.api.AddComment(ctx, m.on(body+link))
		return err
	})
	if err == nil {
		d.noteReply(m.subject, m.kind)
	}
	return err
}
