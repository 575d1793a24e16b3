package patch

import (
	"errors"
	"strings"
	"testing"

	"github.com/clawrun/clawrun/internal/answer"
)

// gbk is 中文, which a prompt shows as ÖÐÎÄ.
const gbk = "\xd6\xd0\xce\xc4"

func TestAnEditKeepsTheEncodingOrIsRefused(t *testing.T) {
	for name, c := range map[string]struct{ content, old, replacement, want, refusal string }{
		"ASCII in GBK":       {"a = 1 # " + gbk + "\n", "a = 1", "a = 2", "a = 2 # " + gbk + "\n", ""},
		"GBK that is copied": {"a = 1 # " + gbk + "\r\nb\r\n", "1 # ÖÐÎÄ\nb", "2 # ÖÐÎÄ\nc", "a = 2 # " + gbk + "\r\nc\r\n", ""},
		"new text in GBK":    {"a = 1 # " + gbk + "\n", "a = 1", "a = '好'", "", "legacy"},
		"half a character":   {"a = 1 # " + gbk + "\n", "1 # Ö", "1 # ", "", "legacy"},
		"a spelled-out byte": {"a = 1 # \x82\xa0\n", "1 # <U+0082>\u00a0", "2", "", "legacy"},
		"two spellings":      {"\xe9 = é\n", " = ", " = é + ", "", "legacy"},
		"UTF-16LE":           {"\xff\xfea\x00\r\x00\n\x00b\x00", "a\nb", "中\nc", "\xff\xfe\x2d\x4e\r\x00\n\x00c\x00", ""},
		"UTF-16BE":           {"\xfe\xff\x00a\x00b", "b", "😀", "\xfe\xff\x00a\xd8\x3d\xde\x00", ""},
		"damaged UTF-16":     {"\xff\xfea\x00\x00\xd8b\x00", "a", "c", "", "UTF-16LE"},
	} {
		file, err := edited(&File{Content: []byte(c.content)}, answer.Edit{Action: answer.ReplaceText, OldText: c.old, NewText: c.replacement})
		if refused := errors.Is(err, ErrRefused) && strings.Contains(err.Error(), c.refusal); string(file.content()) != c.want || refused != (c.refusal != "") {
			t.Errorf("%s: got %q, %v", name, file.content(), err)
		}
	}
}

func TestAnAgentMayNotChangeAnEncoding(t *testing.T) {
	for name, c := range map[string]struct {
		before, after string
		refused       bool
	}{
		"ASCII in GBK":          {"1 " + gbk, "2 " + gbk, false},
		"more GBK":              {"1 " + gbk, "1 " + gbk + " \xba\xc3", false},
		"UTF-8 in GBK":          {"1 " + gbk, "好 " + gbk, true},
		"GBK lost":              {"1 " + gbk, "2 \ufffd\ufffd", true},
		"UTF-16 kept":           {"\xff\xfea\x00", "\xff\xfeb\x00", false},
		"UTF-16 saved as UTF-8": {"\xff\xfea\x00", "b", true},
		"UTF-8 after UTF-16":    {"\xff\xfea\x00", "\xff\xfea\x00bc\n", true},
		"a binary file":         {"\x89\x00", "é\x00", false},
		"UTF-8":                 {"a", "好", false},
	} {
		err := checkEncodingKept(Change{Path: "a", Before: &File{Content: []byte(c.before)}, After: &File{Content: []byte(c.after)}})
		if errors.Is(err, ErrRefused) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
