package forge

import (
	"fmt"
	"strings"
)

type markerKind string

const (
	summaryMarker  markerKind = "summary"
	findingMarker  markerKind = "finding"
	resolvedMarker markerKind = "resolved"
)

// marker is the hidden first line by which we know our comments again.
type marker struct {
	kind markerKind
	// scope keeps apart the jobs that review different folders of one repository.
	scope string
	// subject is the reviewed commit of a summary, or the digest of a finding's id.
	subject string
}

func (m marker) String() string {
	return fmt.Sprintf("<!-- clawrun %s %s %s -->", m.kind, m.scope, m.subject)
}

func (m marker) on(body string) string { return m.String() + "\n" + strings.TrimSpace(body) }

// ownMarker reads a comment's marker, and returns the rest of its body. Anyone can type a
// marker, and a reviewer can quote one, so it counts only as the first line of a comment of ours.
func (p *publication) ownMarker(comment Comment) (m marker, remainder string, ok bool) {
	line, remainder, _ := strings.Cut(comment.Body, "\n")
	line = strings.TrimSuffix(line, "\r")
	fields := strings.Fields(line)
	if len(fields) != 6 || !strings.EqualFold(comment.Author, p.login) {
		return marker{}, "", false
	}
	m = marker{kind: markerKind(fields[2]), scope: fields[3], subject: fields[4]}
	return m, remainder, m.String() == line && m.scope == p.scope
}
