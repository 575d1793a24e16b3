package text_test

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/clawrun/clawrun/internal/text"
)

func TestLines(t *testing.T) {
	for name, test := range map[string]struct {
		content string
		want    []string
	}{
		"empty":               {"", nil},
		"one blank line":      {"\n", []string{""}},
		"no final newline":    {"a\nb", []string{"a", "b"}},
		"CRLF":                {"a\r\n\r\nb\r\n", []string{"a", "", "b"}},
		"lone CR and U+2028":  {"a\rb\u2028c\n", []string{"a\rb\u2028c"}},
		"UTF-8 BOM":           {"\xef\xbb\xbfa\n", []string{"a"}},
		"Latin-1 among UTF-8": {"caf\xe9 é\n", []string{"café é"}},
		"UTF-16 LE":           {"\xff\xfea\x00\r\x00\n\x00\xe9\x00", []string{"a", "é"}},
		"ASCII behind a mark": {"\xff\xfe\nrm x\n", []string{"ÿþ", "rm x"}},
		"UTF-16 BE pair":      {"\xfe\xff\xd8\x3d\xde\x00", []string{"😀"}},
	} {
		if got := text.Lines([]byte(test.content)); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestDecodeAlwaysGivesUTF8(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		mark := rapid.SampledFrom([]string{"", "\xff\xfe", "\xfe\xff", "\xef\xbb\xbf"}).Draw(t, "mark")
		content := append([]byte(mark), rapid.SliceOf(rapid.Byte()).Draw(t, "content")...)
		if got := text.Decode(content); !utf8.ValidString(got) {
			t.Fatalf("%q is not UTF-8", got)
		}
	})
}

// Digests are stored in state, so the algorithm must not change.
func TestDigests(t *testing.T) {
	if got := text.Digest([]byte("abc")); got != "ba7816bf8f01cfea414140de5dae2223" {
		t.Errorf("Digest = %s, want the first half of the SHA-256", got)
	}
	if text.DigestOf("ab", "c") != text.Digest([]byte("\x02ab\x01c")) {
		t.Error("DigestOf does not put each part's length before it")
	}
}

func TestPrintableAndOneLine(t *testing.T) {
	const raw = " a\x1b[2J\tb\r\n\u202ec\u009b\u2028é "
	if got, want := text.Printable(raw), " a[2J\tb\nc\u2028é "; got != want {
		t.Errorf("Printable = %q, want %q", got, want)
	}
	if got, want := text.OneLine(raw), "a[2J b c é"; got != want {
		t.Errorf("OneLine = %q, want %q", got, want)
	}
}

func TestClipKeepsAValidPrefixWithinTheLimit(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		whole, limit := rapid.String().Draw(t, "text"), rapid.IntRange(0, 40).Draw(t, "limit")
		got := text.Clip(whole, limit)
		kept, marked := strings.CutSuffix(got, "…")
		switch {
		case len(got) > limit || !utf8.ValidString(got) || !strings.HasPrefix(whole, kept):
			t.Fatalf("got %q", got)
		case len(whole) <= limit && got != whole:
			t.Fatalf("clipped text that fits to %q", got)
		case len(whole) > limit && limit >= len("…") && !marked:
			t.Fatalf("%q does not show the cut", got)
		}
	})
}
