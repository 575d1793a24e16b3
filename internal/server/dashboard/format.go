package dashboard

import (
	"fmt"
	"html/template"
	"path"
	"time"

	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/text"
)

func templateFuncs() template.FuncMap {
	return template.FuncMap{
		"duration": duration,
		"millis":   func(ms int64) string { return duration(time.Duration(ms) * time.Millisecond) },
		"ago":      func(t time.Time) string { return duration(time.Since(t).Round(time.Second)) + " ago" },
		"took":     took,
		"name":     repoName,
		"percent":  func(value float64) string { return fmt.Sprintf("%.2f%%", value) },
		"short":    func(id string) string { return fmt.Sprintf("%.10s", id) },
		// Escaping leaves in the characters that reorder the text around them.
		"plain": func(value any) string { return text.Printable(fmt.Sprint(value)) },
		"code":  codeLines,
	}
}

func duration(d time.Duration) string {
	switch {
	case d == 0:
		return "0 s"
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	case d < time.Minute:
		return fmt.Sprintf("%g s", d.Round(100*time.Millisecond).Seconds())
	case d < time.Hour:
		return fmt.Sprintf("%d min %d s", d/time.Minute, d%time.Minute/time.Second)
	case d < 48*time.Hour:
		return fmt.Sprintf("%d h %d min", d/time.Hour, d%time.Hour/time.Minute)
	default:
		return fmt.Sprintf("%d days", d/(24*time.Hour))
	}
}

// repoName shortens a local path to its folder.
func repoName(repo string) string {
	if path.IsAbs(repo) {
		return path.Base(repo)
	}
	return repo
}

func took(run queue.Run) string {
	switch {
	case run.StartedAt.IsZero():
		return "–"
	case run.FinishedAt.IsZero():
		return duration(time.Since(run.StartedAt))
	default:
		return duration(run.FinishedAt.Sub(run.StartedAt))
	}
}

type codeLine struct {
	Number int
	Text   string
	Cited  bool
}

func codeLines(item report.Item) []codeLine {
	if item.Excerpt == nil || len(item.Finding.Evidence) == 0 {
		return nil
	}
	cited := item.Finding.Evidence[0]
	lines := make([]codeLine, len(item.Excerpt.Lines))
	for i, line := range item.Excerpt.Lines {
		number := item.Excerpt.Start + i
		lines[i] = codeLine{number, text.Printable(line), number >= int(cited.StartLine) && number <= int(max(cited.StartLine, cited.EndLine))}
	}
	return lines
}
