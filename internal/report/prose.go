package report

import (
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

// Fragment is a piece of a reviewer's text that is either prose or code.
type Fragment struct {
	Text     string
	Code     bool
	Language string
}

// Prose makes s Markdown that shows as paragraphs of text and blocks of code.
// The result is safe at the start of a line, and leaves no block open.
func Prose(s string) string {
	var out []string
	for _, block := range SplitBlocks(s) {
		lines := strings.Split(block.Text, "\n")
		if block.Code {
			out = append(out, codeBlock(block.Language, lines))
			continue
		}
		for _, line := range lines {
			out = append(out, escapeLineStart(strings.TrimSpace(Inline(line))))
		}
	}
	return strings.Join(out, "\n")
}

// SplitBlocks separates fenced code from the prose around it.
func SplitBlocks(s string) []Fragment {
	s = strings.ReplaceAll(strings.ReplaceAll(text.Printable(s), "\u2028", "\n"), "\u2029", "\n")
	lines := strings.Split(s, "\n")
	var blocks []Fragment
	addProse := func(lines []string) {
		if prose := strings.TrimSpace(strings.Join(lines, "\n")); prose != "" {
			blocks = append(blocks, Fragment{Text: prose})
		}
	}
	start := 0
	for i := 0; i < len(lines); i++ {
		opening := pattern().fence.FindStringSubmatch(strings.TrimSpace(lines[i]))
		if opening == nil {
			continue
		}
		addProse(lines[start:i])
		end := i + 1
		for end < len(lines) && !closesFence(lines[end], opening[1]) {
			end++
		}
		blocks = append(blocks, Fragment{Text: strings.Join(lines[i+1:end], "\n"), Code: true, Language: opening[2]})
		i, start = end, min(end+1, len(lines))
	}
	addProse(lines[start:])
	return blocks
}

func closesFence(line, fence string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, fence) && strings.Trim(line, fence[:1]) == ""
}

func codeBlock(language string, lines []string) string {
	var body strings.Builder
	for _, line := range lines {
		// A gate does not know that a line is in a code block, nor does a CI runner that obeys ::commands in a log.
		bare := strings.TrimSpace(line)
		if strings.HasPrefix(bare, "##") || strings.HasPrefix(bare, "::") || pattern().label.MatchString(bare) || pattern().bullet.MatchString(bare) ||
			quickAction().MatchString(line) {
			body.WriteString(zeroWidth)
		}
		body.WriteString(line + "\n")
	}
	// GitHub draws these, or offers to commit them, and does not show them as code.
	switch strings.ToLower(language) {
	case "suggestion", "mermaid", "math", "geojson", "topojson", "stl":
		language = ""
	}
	fence := strings.Repeat("`", max(3, longestTicks(body.String())+1))
	if len(fence) > maxFenceTicks {
		fence = "```"
		return fence + language + "\n" + strings.ReplaceAll(body.String(), "`", "'") + fence
	}
	return fence + language + "\n" + body.String() + fence
}

// maxFenceTicks is well below the length at which renderers stop counting a fence's backticks.
const maxFenceTicks = 16

func longestTicks(s string) int {
	longest := 0
	for start, size := nextTicks(s, 0); size > 0; start, size = nextTicks(s, start+size) {
		longest = max(longest, size)
	}
	return longest
}
