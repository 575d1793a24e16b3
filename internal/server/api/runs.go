package api

import (
	"bytes"
	"cmp"
	"fmt"
	"net/http"
	"strconv"

	"github.com/clawrun/clawrun/internal/config"
	"github.com/clawrun/clawrun/internal/report"
	"github.com/clawrun/clawrun/internal/server/queue"
	"github.com/clawrun/clawrun/internal/server/service"
	"github.com/clawrun/clawrun/state"
)

const program = "clawrun"

func (a api) submit(w http.ResponseWriter, r *http.Request) error {
	ask, err := service.Decode[service.Ask](r.Body)
	if err != nil {
		return err
	}
	run, _, err := a.Submit(r.Context(), service.Submission{Ask: ask, Origin: queue.FromAPI, Key: r.Header.Get("Idempotency-Key")})
	if err != nil {
		return err
	}
	w.Header().Set("Location", "/v1/runs/"+run.ID)
	return reply(w, http.StatusAccepted, run)
}

func (a api) list(w http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	filter := queue.Filter{Before: query.Get("before"), Status: queue.Status(query.Get("status")), Repo: query.Get("repo")}
	if given := query.Get("limit"); given != "" {
		limit, _ := strconv.Atoi(given)
		filter.Limit = cmp.Or(limit, -1) // The service names the bounds.
	}
	page, err := a.Runs(r.Context(), filter)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, page)
}

// runDetail is a run with the parts of its report that a caller acts on.
type runDetail struct {
	queue.Run
	Reasons  []string         `json:"reasons"`
	Coverage *state.Coverage  `json:"coverage"`
	Findings []report.Summary `json:"findings"`
	// Resolved holds the findings that are triaged or fixed.
	Resolved []report.Summary `json:"resolved"`
}

func (a api) show(w http.ResponseWriter, r *http.Request) error {
	detail, err := a.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	out := runDetail{Run: detail.Run, Reasons: []string{}, Findings: []report.Summary{}, Resolved: []report.Summary{}}
	if detail.Report != nil {
		document := report.NewDocument(detail.Report)
		out.Reasons, out.Coverage = append(out.Reasons, document.Reasons...), document.Coverage
		out.Findings, out.Resolved = document.Items, document.Resolved
	}
	return reply(w, http.StatusOK, out)
}

func (a api) cancel(w http.ResponseWriter, r *http.Request) error {
	run, err := a.Cancel(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, run)
}

func (a api) report(w http.ResponseWriter, r *http.Request) error {
	format, err := config.ParseEnum("format", cmp.Or(r.URL.Query().Get("format"), string(report.Markdown)), report.Markdown.Values())
	if err != nil {
		return err
	}
	detail, err := a.Run(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	if detail.Report == nil {
		return fmt.Errorf("%w: it is %s", queue.ErrNoReport, detail.Status)
	}
	var body bytes.Buffer
	if err := report.Render(&body, format, detail.Report); err != nil {
		return err
	}
	w.Header().Set("Content-Type", mediaType(format))
	// The HTML report carries its own style and script. The sandbox keeps them from our origin.
	w.Header().Set("Content-Security-Policy", "sandbox allow-scripts; frame-ancestors 'none'")
	_, _ = body.WriteTo(w) // The client may have gone.
	return nil
}

func mediaType(format report.Format) string {
	switch format {
	case report.JSON, report.CodeQuality:
		return "application/json"
	case report.SARIF:
		return "application/sarif+json"
	case report.HTML:
		return "text/html; charset=utf-8"
	default:
		return "text/markdown; charset=utf-8"
	}
}

func (a api) triage(w http.ResponseWriter, r *http.Request) error {
	decision, err := service.Decode[service.Decision](r.Body)
	if err != nil {
		return err
	}
	item, err := a.Triage(r.Context(), r.PathValue("id"), r.PathValue("finding"), decision)
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, report.Summarize(item, program))
}

func (a api) locks(w http.ResponseWriter, r *http.Request) error {
	locks, err := a.Locks(r.Context())
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, struct {
		Locks []service.Lock `json:"locks"`
	}{locks})
}
