package report

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/text"
)

var (
	//go:embed page/page.html
	pageSource string
	//go:embed page/page.css
	pageStyle string
	//go:embed page/page.js
	pageScript string
)

var pageTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		"style":      Style,
		"script":     func() template.JS { return template.JS(pageScript) },
		"policy":     contentPolicy,
		"capitalize": capitalize,
		"count":      count,
		"location":   location,
		"blocks":     SplitBlocks,
		"spans":      splitSpans,
	}).Parse(pageSource))
})

// Style returns the look of our pages.
func Style() template.CSS { return template.CSS(pageStyle) }

// contentPolicy lets the page run its own script and load nothing, whatever its text holds.
func contentPolicy() string {
	sum := sha256.Sum256([]byte(pageScript))
	return "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'; " +
		"script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

func writeHTML(w io.Writer, r *Report) error {
	var out bytes.Buffer
	if err := pageTemplate().Execute(&out, newPage(r)); err != nil {
		return fmt.Errorf("write report: %w", err)
	}
	// Escaping leaves in the characters that reorder the text around them.
	return writeString(w, text.Printable(out.String()))
}

// splitSpans separates code spans from the prose around them.
func splitSpans(s string) []Fragment {
	var fragments []Fragment
	for s != "" {
		var plain, span string
		plain, span, s = cutCodeSpan(s)
		fragments = append(fragments, Fragment{Text: plain})
		if span != "" {
			fragments = append(fragments, Fragment{Text: strings.Trim(span, "`"), Code: true})
		}
	}
	return fragments
}
