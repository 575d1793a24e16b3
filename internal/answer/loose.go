package answer

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

// maxDepth bounds the nesting of a reply.
const maxDepth = 64

var errCutOff = errors.New("the reply is cut off")

// looseReader reads JSON with the slips that models make: comments, trailing commas,
// single or missing quotes, raw line breaks and unknown escapes in strings, and
// Python's constants. It never completes a value that is cut off, as the repair
// libraries do: half a list of findings must not pass for the whole.
type looseReader struct {
	text string
	at   int
	// keys holds the first two keys that were read, which tell an answer from prose.
	keys []string
}

func (r *looseReader) value(depth int) (any, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("nested deeper than %d levels", maxDepth)
	}
	switch r.peek() {
	case '{':
		return r.object(depth)
	case '[':
		return r.array(depth)
	case '"', '\'':
		return r.quoted()
	}
	word := r.word()
	switch word {
	case "null", "None":
		return nil, nil
	case "true", "True":
		return true, nil
	case "false", "False":
		return false, nil
	}
	var number float64
	if json.Unmarshal([]byte(word), &number) != nil {
		return nil, r.expected("a value")
	}
	return number, nil
}

func (r *looseReader) object(depth int) (any, error) {
	object := map[string]any{}
	err := r.items('}', func() error {
		key, err := r.key()
		if err != nil {
			return err
		}
		if _, repeated := object[key]; repeated {
			return fmt.Errorf("the key %.40q is repeated", key)
		}
		object[key], err = r.value(depth + 1)
		return err
	})
	return object, err
}

func (r *looseReader) array(depth int) (any, error) {
	array := []any{}
	err := r.items(']', func() error {
		item, err := r.value(depth + 1)
		array = append(array, item)
		return err
	})
	return array, err
}

// items calls read for each item between the bracket at hand and its closer.
func (r *looseReader) items(closer byte, read func() error) error {
	r.at++
	for !r.take(closer) {
		if err := read(); err != nil {
			return err
		}
		if !r.take(',') && r.peek() != closer {
			return r.expected("a comma")
		}
	}
	return nil
}

func (r *looseReader) key() (key string, err error) {
	if next := r.peek(); next == '"' || next == '\'' {
		if key, err = r.quoted(); err != nil {
			return "", err
		}
	} else if key = r.word(); key == "" {
		return "", r.expected("a key")
	}
	if !r.take(':') {
		return "", r.expected("a colon")
	}
	if len(r.keys) < 2 {
		r.keys = append(r.keys, key)
	}
	return key, nil
}

// quoted rewrites the string at hand as strict JSON, and decodes that.
func (r *looseReader) quoted() (string, error) {
	quote := r.text[r.at]
	strict := []byte{'"'}
	for r.at++; r.at < len(r.text); r.at++ {
		switch char, rest := r.text[r.at], r.text[r.at+1:]; {
		case char == quote:
			r.at++
			var decoded string
			err := json.Unmarshal(append(strict, '"'), &decoded)
			return decoded, err
		case char == '\\' && strings.HasPrefix(rest, "'"):
			strict = append(strict, '\'')
			r.at++
		case char == '\\' && startsEscape(rest):
			strict = append(strict, char, rest[0])
			r.at++
		case char == '\\' || char == '"':
			strict = append(strict, '\\', char)
		case char < ' ':
			strict = fmt.Appendf(strict, `\u%04x`, char)
		default:
			strict = append(strict, char)
		}
	}
	return "", errCutOff
}

func startsEscape(rest string) bool {
	if strings.HasPrefix(rest, "u") {
		return len(rest) > 4 && strings.Trim(rest[1:5], "0123456789abcdefABCDEF") == ""
	}
	return rest != "" && strings.IndexByte(`"\/bfnrt`, rest[0]) >= 0
}

func (r *looseReader) word() string {
	start := r.at
	for r.at < len(r.text) && (text.IsWordByte(r.text[r.at]) || strings.IndexByte("+-.", r.text[r.at]) >= 0) {
		r.at++
	}
	return r.text[start:r.at]
}

// peek skips white space and comments, and returns the next byte, or 0 at the end.
func (r *looseReader) peek() byte {
	for r.at < len(r.text) {
		switch rest := r.text[r.at:]; {
		case strings.IndexByte(" \t\r\n", rest[0]) >= 0:
			r.at++
		case strings.HasPrefix(rest, "//"):
			r.skipPast("\n")
		case strings.HasPrefix(rest, "/*"):
			r.skipPast("*/")
		default:
			return rest[0]
		}
	}
	return 0
}

func (r *looseReader) skipPast(end string) {
	_, after, _ := strings.Cut(r.text[r.at:], end)
	r.at = len(r.text) - len(after)
}

func (r *looseReader) take(char byte) bool {
	if r.peek() != char {
		return false
	}
	r.at++
	return true
}

func (r *looseReader) expected(what string) error {
	if r.at >= len(r.text) {
		return errCutOff
	}
	return fmt.Errorf("expected %s at byte %d", what, r.at)
}
