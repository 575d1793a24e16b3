package patch

import (
	"bytes"
	"fmt"
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/clawrun/clawrun/internal/text"
)

const legacyRefusal = "the file's encoding is not UTF-8 but a legacy one, such as GBK or Latin-1, " +
	"and the fix changes text that is not ASCII; convert the file to UTF-8, or fix it by hand"

// replaceInEncoding replaces text that a model read as UTF-8, and keeps the encoding of content.
func replaceInEncoding(content []byte, old, replacement string) ([]byte, error) {
	switch encoding := text.EncodingOf(content); encoding {
	case text.UTF8:
	case text.Legacy:
		var oldFits, replacementFits bool
		old, oldFits = inBytesOf(content, old)
		replacement, replacementFits = inBytesOf(content, replacement)
		if !oldFits || !replacementFits {
			return nil, fmt.Errorf("%w: %s", ErrRefused, legacyRefusal)
		}
	case text.UTF16LE, text.UTF16BE:
		decoded := text.Decode(content)
		if !bytes.Equal(text.EncodeUTF16(decoded, encoding), content) {
			return nil, fmt.Errorf("%w: the file's encoding is %s, but it is damaged; convert it to UTF-8, or fix it by hand", ErrRefused, encoding)
		}
		edited, err := replaceOnce(decoded, old, replacement)
		return text.EncodeUTF16(edited, encoding), err
	}
	edited, err := replaceOnce(string(content), old, replacement)
	return []byte(edited), err
}

// inBytesOf spells s as content, which is in a legacy encoding, does. The encoding is unknown,
// so this works only if each stretch of s that is not ASCII was copied whole from content.
func inBytesOf(content []byte, s string) (spelled string, ok bool) {
	// A prompt spells out control characters in this way, and many legacy bytes read as such.
	if strings.Contains(s, "<U+00") && !bytes.Contains(content, []byte("<U+00")) {
		return "", false
	}
	originals := map[string]string{}
	for stretch := range stretches(string(content)) {
		shown := text.Decode([]byte(stretch))
		if other, seen := originals[shown]; seen && other != stretch {
			stretch = "" // Two spellings look alike, so neither can be chosen.
		}
		originals[shown] = stretch
	}
	var out strings.Builder
	for stretch := range stretches(s) {
		if !isASCII(stretch[0]) {
			if stretch = originals[stretch]; stretch == "" {
				return "", false
			}
		}
		out.WriteString(stretch)
	}
	return out.String(), true
}

// checkEncodingKept refuses a change, as an agent may make, that writes UTF-8 into a file in another encoding.
func checkEncodingKept(change Change) error {
	before, after := change.Before.content(), change.After.content()
	switch encoding := text.EncodingOf(before); {
	case encoding == text.UTF8 || len(after) == 0:
	case encoding != text.Legacy:
		if text.EncodingOf(after) != encoding || !bytes.Equal(text.EncodeUTF16(text.Decode(after), encoding), after) {
			return refuse(string(change.Path), fmt.Sprintf("the file's encoding is %s, and the fix does not keep it; convert the file to UTF-8, or fix it by hand", encoding))
		}
	case bytes.IndexByte(before, 0) < 0: // A binary file has no encoding.
		known := map[string]bool{}
		for stretch := range stretches(string(before)) {
			known[stretch] = true
		}
		for stretch := range stretches(string(after)) {
			if !isASCII(stretch[0]) && !known[stretch] && utf8.ValidString(stretch) {
				return refuse(string(change.Path), legacyRefusal)
			}
		}
	}
	return nil
}

// stretches cuts s wherever it passes from ASCII to other bytes, or back.
func stretches(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for start, end := 0, 1; start < len(s); end++ {
			if end == len(s) || isASCII(s[end]) != isASCII(s[start]) {
				if !yield(s[start:end]) {
					return
				}
				start = end
			}
		}
	}
}

func isASCII(b byte) bool { return b < utf8.RuneSelf }
