package main

import (
	"fmt"
	"log/slog"
	"os"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/clawrun/clawrun/workflow"
)

// progress shows a run: a bar on a terminal, and a line for each event in a pipe.
type progress struct {
	app     *app
	log     *slog.Logger
	display *mpb.Progress
	bar     *mpb.Bar
	errors  int
}

func (a *app) newProgress() *progress { return &progress{app: a, log: a.log.WithGroup("review")} }

func (p *progress) show(e workflow.Event) {
	// On a terminal, only what the bar and the result cannot show gets a line.
	routine := p.log.Info
	if p.app.isTerminal(os.Stderr) {
		routine = p.log.Debug
	}
	switch e.Kind {
	case workflow.EventStart:
		routine(string(e.Kind), "run", e.RunID, "features", e.Total, "jobs", e.Jobs)
		routine("provider", "name", e.Provider, "reason", e.ProviderReason)
		p.openBar(e.Total, "reviewing with "+e.Provider)
	case workflow.EventFeatureStart:
		routine(string(e.Kind), "index", e.Index, "total", e.Total, "feature", e.FeatureID, "title", e.Title)
	case workflow.EventFeatureDone:
		routine(string(e.Kind), "index", e.Index, "total", e.Total, "feature", e.FeatureID,
			"findings", e.Findings, "elapsed", seconds(e.Elapsed))
		p.advance()
	case workflow.EventFeatureError:
		// The first tells a person to stop waiting for the others. The result groups them all.
		if p.errors == 0 && p.bar != nil && p.bar.Current() < int64(e.Total-1) {
			p.app.log.Warn(fmt.Sprintf("%s failed: %s", e.Title, p.app.safe(e.Err.Error())))
		}
		routine(string(e.Kind), "index", e.Index, "total", e.Total, "feature", e.FeatureID,
			"elapsed", seconds(e.Elapsed), "error", p.app.safe(e.Err.Error()))
		p.errors++
		p.advance()
	case workflow.EventLockWait, workflow.EventLockReclaimed:
		p.log.Info(string(e.Kind), "feature", e.FeatureID, "rule", e.Lock.Rule, "reason", e.Lock.Reason)
	case workflow.EventStopping:
		if p.bar != nil {
			fmt.Fprint(os.Stderr, "\r") // The echo of Ctrl-C moved the cursor, from which the bar erases itself.
			p.app.stderr.line("Stopping. Calls in flight may finish; Ctrl-C again stops now.")
			return
		}
		p.log.Info(string(e.Kind), "run", e.RunID, "reason", "calls in flight may finish; a second signal stops now")
	case workflow.EventDone:
		p.closeBar()
		if p.errors > 0 {
			routine("failed", "run", e.RunID, "errors", p.errors)
			return
		}
		routine(string(e.Kind), "run", e.RunID, "reviewed", e.Reviewed, "findings", e.Findings)
	}
}

func seconds(d time.Duration) string { return fmt.Sprintf("%ds", int(d.Round(time.Second).Seconds())) }

func (p *progress) openBar(total int, label string) {
	if total == 0 || p.app.quiet || !p.app.isTerminal(os.Stderr) {
		return
	}
	p.display = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
	filled := func(s string) string { return p.app.paint(os.Stderr, green, s) }
	p.bar = p.display.New(int64(total), mpb.BarStyle().FillerMeta(filled).TipMeta(filled),
		mpb.BarRemoveOnComplete(), mpb.PrependDecorators(decor.Name(label), decor.CountersNoUnit(" %d/%d")),
		mpb.AppendDecorators(decor.Elapsed(decor.ET_STYLE_GO)))
	p.app.stderr.redirect(p.display)
}

func (p *progress) advance() {
	if p.bar != nil {
		p.bar.Increment()
	}
}

func (p *progress) closeBar() {
	if p.bar == nil {
		return
	}
	p.app.stderr.redirect(os.Stderr)
	p.bar.Abort(true)
	p.display.Wait()
	p.bar = nil
}
