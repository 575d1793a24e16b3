package forge

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"strings"
)

type markerKind string

const (
	summaryMarker  markerKind = "summary"
	findingMarker  markerKind = "finding"
	resolvedMarker markerKind = "resolved"
	reviewMarker   markerKind = "review"
	// The rest mark a reply to a command: one that was answered, one that decided on
	// a finding, and one that was refused for its author or for the rate limit.
	answeredMarker  markerKind = "answered"
	dismissedMarker markerKind = "dismissed"
	deniedMarker    markerKind = "denied"
	limitedMarker   markerKind = "limited"
)

// MarkerPrefix starts every comment of ours.
const MarkerPrefix = "<!-- clawrun "

const (
	dataPrefix   = "\n\n<!-- clawrun-data "
	memoryPrefix = "<!-- clawrun-memory "
	dataSuffix   = " -->"
	// maxDataBytes bounds what a comment's data may unpack to.
	maxDataBytes = 4 << 20
)

// marker is what a comment of ours hides: a first line by which we know it again, and
// a last line with what we must remember even if the state is lost.
type marker struct {
	kind markerKind
	// scope keeps apart the jobs that review different folders of one repository.
	scope string
	// subject is the reviewed commit of a summary, the digest of a finding's id, or the version of a command.
	subject string
	// data and memory are made by pack, or are empty. Only a summary has memory, on its second line.
	data, memory string
}

func (m marker) String() string {
	return fmt.Sprintf("%s%s %s %s -->", MarkerPrefix, m.kind, m.scope, m.subject)
}

func (m marker) on(body string) string {
	out := m.String() + "\n"
	if m.memory != "" {
		out += memoryPrefix + m.memory + dataSuffix + "\n"
	}
	out += strings.TrimSpace(body)
	if m.data != "" {
		out += dataPrefix + m.data + dataSuffix
	}
	return out
}

// ownMarker is [Publisher.anyMarker] for the comments of our own scope.
func (pub *Publisher) ownMarker(comment Comment) (m marker, visible string, ok bool) {
	m, visible, ok = pub.anyMarker(comment)
	return m, visible, ok && m.scope == pub.scope()
}

// anyMarker reads a comment's marker, and returns the rest of its body. Anyone can type a marker, and
// a reviewer can quote one, so it counts only as the first or last line of a comment of ours. Text
// that we quote is never either: its markup is escaped, or a closing fence follows it.
func (pub *Publisher) anyMarker(comment Comment) (m marker, visible string, ok bool) {
	line, visible, _ := strings.Cut(strings.TrimSpace(strings.ReplaceAll(comment.Body, "\r\n", "\n")), "\n")
	fields := strings.Fields(line)
	if len(fields) != 6 || !pub.isOurs(comment) {
		return marker{}, "", false
	}
	m = marker{kind: markerKind(fields[2]), scope: fields[3], subject: fields[4]}
	if rest, found := strings.CutPrefix(visible, memoryPrefix); found {
		m.memory, visible, _ = strings.Cut(rest, dataSuffix+"\n")
	}
	if i := strings.LastIndex(visible, dataPrefix); i >= 0 {
		if data, closed := strings.CutSuffix(visible[i+len(dataPrefix):], dataSuffix); closed && !strings.Contains(data, "\n") {
			m.data, visible = data, visible[:i]
		}
	}
	return m, visible, m.String() == line
}

func (pub *Publisher) isOurs(comment Comment) bool {
	return strings.EqualFold(comment.Author, pub.login)
}

// pack returns a value as a marker's data, or "" if it has no JSON form.
func pack[T any](value T) string {
	var packed bytes.Buffer
	zip := gzip.NewWriter(&packed)
	if json.NewEncoder(zip).Encode(value) != nil || zip.Close() != nil {
		return ""
	}
	return base64.StdEncoding.EncodeToString(packed.Bytes())
}

// unpack returns nil for data that is missing or damaged.
func unpack[T any](data string) *T {
	zip, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(data)))
	var value T
	if err != nil || json.NewDecoder(io.LimitReader(zip, maxDataBytes)).Decode(&value) != nil {
		return nil
	}
	return &value
}
