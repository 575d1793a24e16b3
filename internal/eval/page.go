package eval

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/text"
)

//go:embed page.html
var pageSource string

// WriteHTML writes one page that needs no other file, and runs no script.
func (r *Result) WriteHTML(w io.Writer) error {
	page, err := template.New("eval").Funcs(template.FuncMap{
		"style": report.Style, "prose": report.ProseHTML, "spans": report.InlineHTML, "caveat": func() string { return Caveat },
		"lines": func(s string) []string { return strings.Split(strings.TrimSpace(s), "\n") }, "starts": strings.HasPrefix,
		"withBug": func(wanted bool) []*Case {
			return slices.DeleteFunc(slices.Clone(r.Cases), func(c *Case) bool { return c.HasKnownBug() != wanted })
		},
		"configurations": func() []*Figures { return r.Configurations }, "isRepeated": func() bool { return r.Repeat > 1 },
	}).Parse(pageSource)
	var out bytes.Buffer
	if err == nil {
		err = page.Execute(&out, r)
	}
	if err == nil {
		// Escaping leaves in the characters that reorder the text around them.
		_, err = io.WriteString(w, text.Printable(out.String()))
	}
	if err != nil {
		return fmt.Errorf("write the page: %w", err)
	}
	return nil
}
