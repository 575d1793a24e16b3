package review

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/clawrun/clawrun/internal/answer"
	"github.com/clawrun/clawrun/internal/change"
	"github.com/clawrun/clawrun/internal/session"
	"github.com/clawrun/clawrun/internal/text"
)

// changeReader makes the questions about a change. One question may span several features.
type changeReader struct {
	reader  *reader
	monitor *monitor
	earlier earlierFindings
	// intent returns the author's words on the change.
	intent func() string
	// wanted holds the changed paths that a model should see.
	wanted map[string]bool

	mu sync.Mutex
	// gaps holds, by path, the changes that no question shows.
	gaps map[string]change.Gap
	// cited holds, by feature id, the jobs that only take findings.
	cited map[string]*job
}

func newChangeReader(ctx context.Context, r *reader, m *monitor, earlier earlierFindings) *changeReader {
	c := &changeReader{
		reader: r, monitor: m, earlier: earlier, intent: sync.OnceValue(func() string { return readIntent(ctx, r.session, r.options.Intent) }),
		wanted: map[string]bool{}, gaps: map[string]change.Gap{}, cited: map[string]*job{},
	}
	for _, path := range change.Wanted(r.session.Diff, r.checkoutMap.Result) {
		c.wanted[path] = true
	}
	return c
}

// readIntent falls back on the change's commit messages, oldest first.
func readIntent(ctx context.Context, s *session.Session, given string) string {
	const maxIntentBytes = 16 << 10
	if given == "" && s.Base() != "" && s.Base() != s.Head.Commit {
		// It is only a hint, so a failure leaves it out.
		out, _ := s.Checkout.Git(ctx, "rev-list", "--no-merges", "--max-count=20", "--reverse", "--format=%B%x00", s.Base()+".."+s.Head.Commit, "--")
		for entry := range strings.SplitSeq(text.Decode(out), "\x00") {
			_, message, _ := strings.Cut(strings.TrimLeft(entry, "\n"), "\n") // The first line names the commit.
			given += message
		}
	}
	return text.Clip(s.Redact(given), maxIntentBytes)
}

// paths returns the changed files of a job that a model should see.
func (c *changeReader) paths(j *job) []string {
	return slices.DeleteFunc(c.reader.changedPaths(j.feature), func(path string) bool { return !c.wanted[path] })
}

func (c *changeReader) guidance(l *lane) change.Guidance {
	return change.Guidance{Lane: l.guidance, Extra: c.reader.options.Guidance}
}

// questions divides the changes of these jobs into questions, and finds the answers that are stored.
func (c *changeReader) questions(ctx context.Context, jobs []*job) ([]*question, error) {
	s, checkoutMap := c.reader.session, c.reader.checkoutMap
	input := change.Input{
		Checkout: s.Checkout, Snapshot: checkoutMap.Snapshot, Diff: s.Diff, Budget: s.Settings.Review.PromptBytes, Rules: c.reader.teamRules,
		Hide: checkoutMap.Excludes,
	}
	owners := map[string]*job{}
	for _, j := range jobs {
		input.Paths = append(input.Paths, c.paths(j)...)
		for _, path := range session.PathsOf(j.feature) {
			owners[path] = j
		}
	}
	lanes := slices.DeleteFunc(slices.Clone(c.reader.lanes.all), func(l *lane) bool { return l.client == nil })
	for _, l := range lanes {
		input.Guidance = append(input.Guidance, c.guidance(l))
	}
	var reading sync.WaitGroup
	reading.Go(func() { c.intent() })
	divided, err := change.Split(ctx, input)
	reading.Wait()
	if err != nil {
		return nil, err
	}
	s.Warn(divided.Warnings...)
	c.mu.Lock()
	for _, gap := range divided.Gaps {
		c.gaps[gap.Path] = gap
	}
	c.mu.Unlock()
	// The budget is taken in this order, so the riskiest feature's question comes first.
	first := func(group *change.Group) int {
		paths := group.Paths()
		return slices.IndexFunc(jobs, func(j *job) bool {
			return slices.ContainsFunc(paths, func(path string) bool { return owners[path] == j })
		})
	}
	slices.SortStableFunc(divided.Groups, func(a, b *change.Group) int { return first(a) - first(b) })
	var questions []*question
	for _, group := range divided.Groups {
		takers := map[string]*job{}
		for _, changed := range group.Paths() {
			for _, path := range session.PathsOf(owners[changed].feature) {
				takers[path] = owners[changed]
			}
		}
		for _, l := range lanes {
			questions = append(questions, c.question(l, group, takers))
		}
	}
	return lookUpAll(ctx, questions)
}

// question asks one lane about one group. owners gives the job of each file of the features that it changes.
func (c *changeReader) question(l *lane, group *change.Group, owners map[string]*job) *question {
	guidance, first := c.guidance(l), owners[group.Paths()[0]]
	guidance.Rules = group.Rules().Text()
	// Evidence may lie in files that the prompt lacks, so it is checked each time that the answer is used.
	q := c.reader.newQuestion(l, answer.ChangeSchema(), group.Question(guidance), nil)
	c.reader.setRules(q, group.Rules())
	hints, ids := c.earlier.hints(l, group)
	hints.Intent, hints.Lookups = c.intent(), q.call.Conversation.Limit()
	q.call.Request.Prompt, q.reminded = group.Prompt(guidance, hints), ids[:group.EarlierShown(guidance, hints)]
	if c.reader.lanes.sharesClient(l) {
		q.call.Request.SharedBytes = len(group.Shared(guidance))
	}
	q.call.Lease = c.monitor.questionLease(q.key, first)
	q.changedLines = group.ChangedLines()
	q.halves = func() (questions []*question) {
		halves, _ := group.Halves()
		for _, half := range halves {
			questions = append(questions, c.question(l, half, owners))
		}
		return questions
	}
	q.shares = sync.OnceValue(func() map[*job]*share {
		kept, dropped := checkAll(q.call.Answer.Findings, c.reader.checkoutFor(group.Shows()).Check)
		shares := map[*job]*share{}
		shareOf := func(j *job) *share {
			if shares[j] == nil {
				shares[j] = &share{report: q.emptyReport()}
				shares[j].report.Changed, shares[j].report.Code = group.Paths(), group.Code()
			}
			return shares[j]
		}
		shareOf(first).dropped = slices.Concat(q.call.Answer.Dropped, dropped)
		for _, finding := range kept {
			path := finding.Evidence[0].Path
			taker := owners[path]
			if taker == nil {
				taker = cmp.Or(c.citedJob(path), first)
			}
			report := &shareOf(taker).report
			report.Findings = append(report.Findings, finding)
		}
		return shares
	})
	return q
}

// citedJob returns the job that takes findings for the owner of a path, or nil if it has no owner.
func (c *changeReader) citedJob(path string) *job {
	owner, owned := c.reader.checkoutMap.Owner(path)
	if !owned {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cited[owner.Record.ID] == nil {
		c.cited[owner.Record.ID] = &job{feature: owner, kind: citedFeature}
	}
	return c.cited[owner.Record.ID]
}

// citedJobs returns the jobs that citedJob has made, by id.
func (c *changeReader) citedJobs() []*job {
	return slices.SortedFunc(maps.Values(c.cited), func(a, b *job) int { return strings.Compare(a.id(), b.id()) })
}

// showing returns the questions that show a change of j.
func (c *changeReader) showing(j *job, questions []*question) []*question {
	if j.kind == citedFeature {
		return nil
	}
	paths := c.paths(j)
	return slices.DeleteFunc(slices.Clone(questions), func(q *question) bool {
		return !slices.ContainsFunc(paths, func(path string) bool {
			_, shown := q.changedLines[path]
			return shown
		})
	})
}

// about returns the questions that show a change of j, or whose answer reports something in its files.
func (c *changeReader) about(j *job, questions []*question) []*question {
	about := c.showing(j, questions)
	for _, q := range questions {
		if q.err == nil && q.shares()[j] != nil && !slices.Contains(about, q) {
			about = append(about, q)
		}
	}
	return about
}

// size counts the changed files and lines of a job. unread is how many of those lines no question shows.
func (c *changeReader) size(j *job) (files, lines, unread int) {
	for _, path := range c.paths(j) {
		changed, _ := c.reader.session.Diff.Change(path)
		for _, hunk := range changed.Hunks {
			lines += hunk.Count + len(hunk.Removed)
		}
		if gap := c.gaps[path]; !gap.ByRule {
			unread += gap.ChangedLines
		}
		files++
	}
	return files, lines, unread
}
