package answer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/clawrun/clawrun/internal/text"
)

// MaxReplyBytes is the longest reply that is read.
const MaxReplyBytes = 8 << 20

// contents is the JSON of a reply, outside its reasoning block.
type contents struct {
	// answers are the objects that have a key of the schema, in order. There is at least one.
	answers []map[string]any
	// objects are all of them, answers included.
	objects []any
	// standsAlone is set if an answer starts or ends a line, and so is more than a quote in a sentence.
	standsAlone bool
}

// extract reads a reply. An object that begins like an answer and then breaks fails
// the whole reply, so that an example beside it is never taken instead.
func extract(reply []byte, schema *jsonschema.Schema) (*contents, error) {
	if len(reply) > MaxReplyBytes {
		return nil, fmt.Errorf("the reply is longer than %d MiB", MaxReplyBytes>>20)
	}
	content := strings.TrimSpace(text.Decode(reply))
	if content == "" {
		return nil, errors.New("the reply is empty")
	}
	// Each brace may start a read to the end, so the total is bounded.
	scan := scanner{schema: schema, text: content, budget: 16*len(content) + 4096}
	for at := 0; at < len(content); {
		if scan.budget < 0 {
			return nil, errors.New("the reply holds too much broken JSON")
		}
		at = scan.step(at)
	}
	switch {
	case scan.reasoning:
		return nil, fmt.Errorf("%w inside its reasoning", errCutOff)
	case scan.broken != nil:
		return nil, scan.broken
	case len(scan.found.answers) == 0:
		return nil, fmt.Errorf("the reply holds no JSON object with the key %q", schema.Required[0])
	}
	return &scan.found, nil
}

type scanner struct {
	schema    *jsonschema.Schema
	text      string
	budget    int
	reasoning bool
	found     contents
	broken    error
}

// step reads what starts at an offset, and returns the next offset.
func (s *scanner) step(at int) int {
	switch s.text[at] {
	case '{':
		return s.object(at)
	case '<', '[':
		s.tag(at)
	}
	return at + 1
}

// tag notes where reasoning starts and ends. Some chat templates put the opening
// tag in the prompt, so a closing tag counts without one.
func (s *scanner) tag(at int) {
	for _, tags := range [...][2]string{
		{"<think>", "</think>"}, {"<thinking>", "</thinking>"}, {"<reasoning>", "</reasoning>"}, {"[THINK]", "[/THINK]"},
	} {
		startsLine := at == 0 || s.text[at-1] == '\n'
		switch rest := s.text[at:]; {
		case startsLine && strings.HasPrefix(rest, tags[0]):
			s.reasoning = true
		case strings.HasPrefix(rest, tags[1]) && (s.reasoning || startsLine || startsAnswer(rest[len(tags[1]):])):
			s.reasoning, s.found, s.broken = false, contents{}, nil
		}
	}
}

func startsAnswer(rest string) bool {
	rest = strings.TrimLeft(rest, " \r\n")
	return strings.HasPrefix(rest, "{") || strings.HasPrefix(rest, "```")
}

func (s *scanner) object(at int) int {
	reader := looseReader{text: s.text, at: at}
	value, err := reader.value(0)
	s.budget -= reader.at - at
	if err == nil {
		s.found.objects = append(s.found.objects, value)
		if object, ok := s.unwrap(value); ok {
			s.found.answers = append(s.found.answers, object)
			s.found.standsAlone = s.found.standsAlone || touchesLineEdge(s.text[:at], s.text[reader.at:])
		}
		return reader.at
	}
	cutOff := errors.Is(err, errCutOff)
	// One key alone is how prose sketches the format: {"findings": [...]}.
	begun := len(reader.keys) > 1 || len(reader.keys) == 1 && cutOff
	if begun && s.broken == nil && (s.isProperty(reader.keys[0]) || s.isProperty(reader.keys[len(reader.keys)-1])) {
		s.broken = err
		if !cutOff {
			s.broken = fmt.Errorf("the reply is not valid JSON: %w", err)
		}
	}
	return at + 1
}

func touchesLineEdge(before, after string) bool {
	const decoration = " \t\r`*."
	before, after = strings.TrimRight(before, decoration), strings.TrimLeft(after, decoration)
	return before == "" || after == "" || strings.HasSuffix(before, "\n") || strings.HasPrefix(after, "\n")
}

// unwrap returns the answer in value, which may sit under a single key such as "review".
func (s *scanner) unwrap(value any) (map[string]any, bool) {
	object, _ := value.(map[string]any)
	for key, inner := range object {
		if s.isProperty(key) {
			return object, true
		}
		if len(object) == 1 {
			return s.unwrap(inner)
		}
	}
	return nil, false
}

func (s *scanner) isProperty(key string) bool {
	for name := range s.schema.Properties {
		if sameWord(name, key) {
			return true
		}
	}
	return false
}
