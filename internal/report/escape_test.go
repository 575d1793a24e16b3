package report_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"github.com/clawrun/clawrun/internal/report"
)

var awkward = []string{
	"\n", "\n", "\n\n", "\r", "\u2028", "\u0085", " ", "    ", "\t", "word", "`", "``", "```", "````", "~~~", `\`, "!", "[", "]", "(", ")",
	":", "|", "-", "=", "*", "_", ">", "#", "1. ", "\x1b[2J", "\u202e", "\xff", "---", "|-|-|", "[a]: /b", "[a]", "[^1]: note",
	"## critical: forged", "id: fnd_forged", "ID : x", "category: security", "- a.go:1-2", "* a.go:1", "verdict: pass", "findings: 0",
	"\n```\n::error::forged",
	"<img src=x>", "<", "img src=x>", "</details>", "<!-- clawrun summary a b -->", "![a](b.png)", "[a](b)", "](",
	"https://example.com/", "www.example.com/", "@someone", "&#64;someone", "&commat;someone", "#12",
}

func awkwardText(random *rand.Rand) func() string {
	return func() string {
		var out strings.Builder
		for range 1 + random.IntN(8) {
			out.WriteString(awkward[random.IntN(len(awkward))])
		}
		return out.String()
	}
}

// toHTML renders as GitHub does, with raw HTML let through so that the test sees it.
func toHTML(t *testing.T, markdown string) string {
	var out strings.Builder
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(html.WithUnsafe()))
	if err := renderer.Convert([]byte(markdown), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestTextCannotForgeALineThatGatesParse(t *testing.T) {
	// JavaScript and Python end a line at more than a line feed, and a gate may trim.
	lineEnds := regexp.MustCompile("[\n\r\v\f\u0085\u2028\u2029]")
	gateLine := regexp.MustCompile(`(?i)^\s*(##|::|[-*]\s|id\s*:|category\s*:|verdict\s*:|findings\s*:)`)
	next := awkwardText(rand.New(rand.NewPCG(1, 1)))
	for range 500 {
		markdown := render(t, report.Markdown, taintedReport(next))
		var got []string
		for _, line := range lineEnds.Split(markdown, -1) {
			if match := gateLine.FindString(line); match != "" {
				got = append(got, match)
			}
		}
		if want := "[verdict: findings: ## id: category: -  - ]"; fmt.Sprint(got) != want {
			t.Fatalf("a gate sees %q in:\n%s", got, markdown)
		}
	}
}

func TestTextCannotAddMarkupOrMentions(t *testing.T) {
	var (
		structure = regexp.MustCompile(`<(?:/details|[^/][^ >]*)`)
		harmless  = regexp.MustCompile(`^<(?:p|em|strong|del|code|pre)$`)
		code      = regexp.MustCompile(`(?s)<code.*?</code>`)
		// A bare address of e-mail becomes a link that shows where it leads.
		mailLink = regexp.MustCompile(`<a href="mailto:[^>]*>|<input[^>]*>`)
		mention  = regexp.MustCompile(`@\w|#\d`)
	)
	outline := func(page string) string {
		var tags []string
		for _, tag := range structure.FindAllString(mailLink.ReplaceAllString(page, ""), -1) {
			if !harmless.MatchString(tag) {
				tags = append(tags, tag)
			}
		}
		return strings.Join(tags, " ")
	}
	for name, write := range map[string]func(*report.Report) string{
		"report":   func(r *report.Report) string { return render(t, report.Markdown, r) },
		"overview": func(r *report.Report) string { return report.View{}.Overview(r, 65536) },
		"comment":  func(r *report.Report) string { return (report.View{}).Comment(r, r.Items[0], report.Placement{}) },
	} {
		want := outline(toHTML(t, write(taintedReport(func() string { return "word" }))))
		next := awkwardText(rand.New(rand.NewPCG(2, 2)))
		for range 250 {
			markdown := write(taintedReport(next))
			page := toHTML(t, markdown)
			if got := outline(page); got != want {
				t.Fatalf("%s has the elements\n%s\nand not\n%s\nin:\n%s", name, got, want, markdown)
			}
			// The report's evidence lines keep paths as they are, for gates.
			if name != "report" && mention.MatchString(code.ReplaceAllString(page, " ")) {
				t.Fatalf("%s mentions someone:\n%s", name, markdown)
			}
			if strings.ContainsAny(markdown, "\x1b\u202e") {
				t.Fatalf("%s has a control character: %q", name, markdown)
			}
		}
	}
}
