// Package text turns bytes from files, users and models into text that is safe to work with.
package text

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Decode returns content as UTF-8. It drops a byte order mark, reads UTF-16 that
// has one, and reads each byte that is not valid UTF-8 as Latin-1.
func Decode(content []byte) string {
	if order := utf16Order(content); order != nil {
		units := make([]uint16, 0, len(content)/2)
		for i := 2; i+1 < len(content); i += 2 {
			units = append(units, order.Uint16(content[i:]))
		}
		return string(utf16.Decode(units))
	}
	content = bytes.TrimPrefix(content, []byte("\xef\xbb\xbf"))
	if utf8.Valid(content) {
		return string(content)
	}
	var out strings.Builder
	for len(content) > 0 {
		r, size := utf8.DecodeRune(content)
		if r == utf8.RuneError && size == 1 {
			r = rune(content[0])
		}
		out.WriteRune(r)
		content = content[size:]
	}
	return out.String()
}

func utf16Order(content []byte) binary.ByteOrder {
	var order binary.ByteOrder
	switch {
	case bytes.HasPrefix(content, []byte("\xff\xfe")):
		order = binary.LittleEndian
	case bytes.HasPrefix(content, []byte("\xfe\xff")):
		order = binary.BigEndian
	default:
		return nil
	}
	// Every ASCII character of UTF-16 has a zero byte. Without one this is plain text behind
	// a mark, which a shell would run and a reviewer would be shown as Chinese.
	if len(content) > 2 && bytes.IndexByte(content, 0) < 0 {
		return nil
	}
	return order
}

// Lines decodes content and splits it as git counts lines, without the line endings.
func Lines(content []byte) []string {
	decoded := Decode(content)
	if decoded == "" {
		return nil
	}
	lines := strings.Split(strings.TrimSuffix(decoded, "\n"), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(line, "\r")
	}
	return lines
}

// Digest identifies content: the first 128 bits of its SHA-256, in hex.
func Digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:16])
}

// DigestOf identifies a sequence of strings, whatever they hold.
func DigestOf(parts ...string) string {
	var joined []byte
	for _, part := range parts {
		joined = append(binary.AppendUvarint(joined, uint64(len(part))), part...)
	}
	return Digest(joined)
}

// Printable removes what a terminal would obey or what would reorder the text
// around it. It keeps line feeds and tabs.
func Printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.Is(unicode.Bidi_Control, r)) {
			return -1
		}
		return r
	}, s)
}

// OneLine is Printable with each run of white space folded into one space.
func OneLine(s string) string {
	return Printable(strings.Join(strings.Fields(s), " "))
}

// Clip shortens s to at most limit bytes, at a character boundary, and marks the cut.
func Clip(s string, limit int) string {
	const mark = "…"
	if len(s) <= limit {
		return s
	}
	if limit < len(mark) {
		return ""
	}
	end := limit - len(mark)
	for end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end] + mark
}

// ShortDigest has 96 bits in 16 characters, for lists that must stay small. Nobody can make two texts that share one in practice.
func ShortDigest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return base64.RawURLEncoding.EncodeToString(sum[:12])
}
