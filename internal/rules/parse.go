package rules

import (
	"bytes"
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"github.com/clawrun/clawrun/internal/mapper"
	"github.com/clawrun/clawrun/internal/prompt"
	"github.com/clawrun/clawrun/internal/repo"
	"github.com/clawrun/clawrun/internal/text"
)

// ruleFile is what one file says.
type ruleFile struct {
	// guidance is the same whatever the file's line ends and encoding.
	guidance, warning string
	// applyTo holds globs with commas between them.
	applyTo string
	// imports may name files that do not exist, since a mention of a person looks the same.
	imports []string
}

var (
	code        = text.Pattern("(?s)```.*?```|`[^`\n]*`")
	importSign  = text.Pattern(`(?:^|\s)@(\S*[^\s.,;:!?)])`)
	frontMatter = text.Pattern(`(?s)^---\n(.*?)\n---(\n|$)`)
	// A YAML parser would refuse the unquoted **/*.ts that many of these files have.
	applyToKey = text.Pattern(`(?m)^applyTo:(.*(?:\n[ \t-].*)*)`)
	globs      = text.Pattern(`[^\s,"'\[\]-][^\s,"']*[^\s,"'\]]|\*|\w`)
	notForUs   = text.Pattern(`(?m)^excludeAgent:.*code-review`)
)

func parseRuleFile(name string, file repo.StoredFile) (parsed ruleFile) {
	ignored := "the rules in " + prompt.ShowPath(name) + " are ignored: "
	switch {
	case file.Err != nil:
		return ruleFile{warning: ignored + file.Err.Error()}
	case mapper.LikelySecret(name):
		return ruleFile{warning: ignored + "it is a likely secret file"}
	case mapper.IsBinary(file.Content):
		return ruleFile{warning: ignored + "it is not text; save it as UTF-8"}
	case file.IsLink:
		if !parsed.addImport(name, string(file.Content)) {
			parsed.warning = ignored + "it is a symbolic link that leaves the repository"
		}
		return parsed
	case text.EncodingOf(file.Content) == text.Legacy && !bytes.Contains(file.Content, []byte{0}):
		parsed.warning = fmt.Sprintf("the encoding of the rules in %s is not UTF-8: %s", prompt.ShowPath(name), text.LegacyAdvice)
	}
	lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "").Replace(strings.Trim(text.Decode(file.Content), "\ufeff\x1a")), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " \t")
	}
	body := strings.TrimSpace(strings.Join(lines, "\n"))
	if front := frontMatter().FindString(body); strings.Contains(name, instructionsFolder) {
		if notForUs().MatchString(front) {
			return ruleFile{}
		}
		if value := applyToKey().FindStringSubmatch(front); value != nil {
			parsed.applyTo = strings.Join(globs().FindAllString(value[1], -1), ",")
		}
		body = strings.TrimSpace(body[len(front):])
	}
	for _, match := range importSign().FindAllStringSubmatch(code().ReplaceAllString(body, ""), -1) {
		parsed.addImport(name, match[1])
	}
	parsed.guidance = body
	return parsed
}

// addImport reports whether the target lies in the repository.
func (f *ruleFile) addImport(from, target string) bool {
	name := path.Join(path.Dir(from), target)
	if path.IsAbs(target) || !filepath.IsLocal(name) {
		return false
	}
	f.imports = append(f.imports, name)
	return true
}
