package chat

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/provider/attempt"
	"github.com/clawrun/clawrun/internal/text"
)

const (
	checkKey = "checkWords"
	// checkNote stands at both ends, since a server may keep either.
	checkNote = "To show that all of this message arrived, end your JSON answer with the key " + checkKey +
		": each check word in the message, separated by spaces. Their lines are no part of any file.\n"
	checkWordBytes = 6
)

// checkWords are spread through a prompt. An answer can repeat only those that reached the model.
type checkWords []string

func checkLine(word string) string { return "[check word: " + word + "]" }

// withCheckWords puts a word at each end of a prompt, and at each quarter of a long one. They
// follow from the prompt's shared start, so that this stays the same in every request that has it.
func withCheckWords(request attempt.Request) (attempt.Request, checkWords) {
	// A conversation has them from its first turn, since it may grow long.
	if len(request.Prompt) <= attempt.ShortPromptBytes && len(request.Tools) == 0 {
		return request, nil
	}
	shared := request.Prompt[:cmp.Or(request.SharedBytes, len(request.Prompt))]
	digest := text.DigestOf(shared)
	var words checkWords
	nextLine := func() string {
		words = append(words, digest[len(words)*checkWordBytes:][:checkWordBytes])
		return checkLine(words[len(words)-1]) + "\n"
	}
	var prompt strings.Builder
	prompt.WriteString(checkNote + nextLine())
	done, quarter := 0, max(len(shared), fitsAnyBytes)/4
	for line := range strings.Lines(shared) {
		if len(shared) > fitsAnyBytes && done >= len(words)*quarter && len(words) < 4 {
			prompt.WriteString(nextLine())
		}
		prompt.WriteString(line)
		done += len(line)
	}
	if request.SharedBytes > 0 {
		request.SharedBytes = prompt.Len()
	}
	prompt.WriteString(request.Prompt[len(shared):] + "\n" + nextLine() + checkNote)
	request.Prompt, request.Schema = prompt.String(), withCheckKey(request.Schema)
	return request, words
}

// withCheckKey makes the key the last property. It edits the text, since a model writes keys in the schema's order.
func withCheckKey(schema json.RawMessage) json.RawMessage {
	var top struct{ Properties, Required json.RawMessage }
	if json.Unmarshal(schema, &top) != nil || len(top.Properties) <= len("{}") || len(top.Required) <= len("[]") {
		return schema
	}
	before, after, _ := strings.Cut(string(schema), string(top.Properties))
	require := strings.NewReplacer(string(top.Required), fmt.Sprintf("%s,%q]", top.Required[:len(top.Required)-1], checkKey))
	return fmt.Appendf(nil, `%s%s,%q:{"type":"string"}}%s`, require.Replace(before), top.Properties[:len(top.Properties)-1], checkKey, require.Replace(after))
}

func (w checkWords) countIn(reply string) int {
	return len(slices.DeleteFunc(slices.Clone(w), func(word string) bool { return !strings.Contains(reply, word) }))
}

// removeFrom takes our lines out of the code that a JSON answer quotes or writes.
func (w checkWords) removeFrom(reply string) string {
	for _, word := range w {
		reply = strings.ReplaceAll(reply, checkLine(word)+`\n`, "")
	}
	return reply
}
