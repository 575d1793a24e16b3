package report

import (
	"html/template"
	"strings"

	"github.com/clawrun/clawrun/internal/text"
)

// ProseHTML escapes a reviewer's text as paragraphs, with its code spans and fenced blocks shown as code.
func ProseHTML(s string) (template.HTML, error) { return renderText("prose", s) }

// InlineHTML is [ProseHTML] for a title, which has no blocks.
func InlineHTML(s string) (template.HTML, error) { return renderText("spans", s) }

func renderText(name, s string) (template.HTML, error) {
	var out strings.Builder
	err := pageTemplate().ExecuteTemplate(&out, name, text.Printable(s))
	return template.HTML(out.String()), err
}
