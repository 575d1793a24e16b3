package forge

import (
	"cmp"
	"slices"

	"github.com/clawrun/clawrun/internal/report"
)

func (d *Discussion) threadOf(comment Comment) string {
	return cmp.Or(d.continues[comment.Thread], comment.Thread)
}

// before returns the comments that come before one and that keep accepts.
func (d *Discussion) before(comment Comment, keep func(Comment) bool) (kept []Comment) {
	for _, other := range d.comments {
		if other.Key() == comment.Key() {
			break
		}
		if keep(other) {
			kept = append(kept, other)
		}
	}
	return kept
}

// above returns the comments that a person saw above their own in its thread.
func (d *Discussion) above(comment Comment) []Comment {
	inThread := func(other Comment) bool { return comment.Thread != "" && d.threadOf(other) == d.threadOf(comment) }
	inPlace := func(other Comment) bool { return comment.Place != "" && other.Place == comment.Place }
	thread, place := d.before(comment, inThread), d.before(comment, inPlace)
	// A reply to several threads that are shown as one goes to the first, or starts another.
	if len(place) > 0 && (len(thread) == 0 || inThread(place[0])) {
		return d.before(comment, func(other Comment) bool { return inThread(other) || inPlace(other) })
	}
	return thread
}

// addressesUs reports whether a comment mentions us, or replies to a thread that we started.
func (d *Discussion) addressesUs(comment Comment) bool {
	if above := d.above(comment); len(above) > 0 {
		if _, _, ours := d.pub.ownMarker(above[0]); ours {
			return true
		}
	}
	return mentions(comment.Body, d.pub.login, "clawrun")
}

// findingsAbove returns the markers of our findings in a comment's thread, and whether it holds one of another scope.
func (d *Discussion) findingsAbove(comment Comment) (own []marker, otherScope bool) {
	for _, other := range d.above(comment) {
		m, _, ok := d.pub.anyMarker(other)
		switch {
		case !ok || m.kind != findingMarker && m.kind != resolvedMarker:
		case m.scope == d.pub.scope():
			own = append(own, m)
		default:
			otherScope = true
		}
	}
	return own, otherScope
}

// hasMoved reports whether the code of every finding in a comment's thread has left its line.
func (d *Discussion) hasMoved(comment Comment) bool {
	own, _ := d.findingsAbove(comment)
	return len(own) > 0 && !slices.ContainsFunc(own, func(m marker) bool {
		memory := unpack[threadMemory](m.data)
		return memory == nil || !memory.Moved
	})
}

// About returns the findings of r in whose thread a command stands, and how many that thread has.
// Only Gitea shows several in one.
func (d *Discussion) About(command Command, r *report.Report) (items []report.Item, inThread int) {
	own, _ := d.findingsAbove(command.Comment)
	if r != nil {
		for _, item := range r.Items {
			if slices.ContainsFunc(own, func(m marker) bool { return m.subject == subjectOf(item) }) {
				items = append(items, item)
			}
		}
	}
	return items, len(own)
}

// Thread returns what was said before a command, without our hidden lines: in its thread or, outside the diff, in the conversation.
func (d *Discussion) Thread(command Command) []Comment {
	thread := d.above(command.Comment)
	if len(thread) == 0 && command.Kind != Inline {
		thread = d.before(command.Comment, func(other Comment) bool { return other.Kind != Inline })
	}
	for i, comment := range thread {
		if _, visible, ok := d.pub.anyMarker(comment); ok {
			thread[i].Body = visible
		}
	}
	return thread
}
