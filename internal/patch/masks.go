package patch

import (
	"regexp"
	"strings"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/checks"
	"github.com/clawrun/clawrun/internal/text"
)

// unmasked puts the credentials that the model saw as masks back into an edit. It fills in the new
// text only if that keeps every mask, since it could not otherwise tell which is which.
func unmasked(edit answer.Edit, content []byte, mask func(string) string) answer.Edit {
	count := strings.Count(edit.OldText, checks.Mask)
	if count == 0 {
		return edit
	}
	plain := strings.Join(text.Lines(content), "\n") + "\n"
	shown := mask(plain)
	before, _, _ := strings.Cut(shown, edit.OldText)
	pattern, err := regexp.Compile("^" + strings.ReplaceAll(regexp.QuoteMeta(shown), regexp.QuoteMeta(checks.Mask), "(.+?)") + "$")
	if err != nil || strings.Count(shown, edit.OldText) != 1 || !pattern.MatchString(plain) {
		return edit
	}
	secrets := pattern.FindStringSubmatch(plain)[1+strings.Count(before, checks.Mask):]
	fill := func(s string) string {
		parts := strings.Split(s, checks.Mask)
		if len(parts) != count+1 {
			return s
		}
		for i := range count {
			parts[i] += secrets[i]
		}
		return strings.Join(parts, "")
	}
	edit.OldText, edit.NewText = fill(edit.OldText), fill(edit.NewText)
	return edit
}

// RefuseMasks is for changes whose author was shown masks, and may have copied one.
func (c Changes) RefuseMasks() error {
	masksIn := func(file *File) int { return strings.Count(text.Decode(file.content()), checks.Mask) }
	for _, change := range c {
		if masksIn(change.After) > masksIn(change.Before) {
			return refuse(string(change.Path), "it would write "+checks.Mask+" in place of a credential that the model was not shown; fix this by hand")
		}
	}
	return nil
}
