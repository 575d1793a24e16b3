package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
)

// The pushes row takes the newest pull requests whose number of commits lies in this range.
const fewestPushes, mostPushes = 5, 15

// mergedPull is a pull request that a merge commit brought in. Each of its commits counts as a push.
type mergedPull struct {
	merge, base string
	pushes      []string
}

// pushCost is what was sent to the model.
type pushCost struct{ calls, bytes int64 }

// pushes replays merged pull requests of each -repo, and counts what the pushes after the first cost.
func (b *bench) pushes(ctx context.Context) error {
	programs := b.programs[:1:1]
	if b.before != "" {
		before, err := b.newProgram(ctx, "before", b.before)
		if err != nil {
			return err
		}
		programs = append(programs, before)
	}
	b.laterPushes.heading = []string{"Pull request", "Pushes", "Program", "Calls after the first push", "Prompt bytes", "Against clawrun"}
	add := func(name string, count int, costs []pushCost) {
		for i, cost := range costs {
			b.laterPushes.add(name, strconv.Itoa(count), programs[i].name, fmt.Sprint(cost.calls), fmt.Sprint(cost.bytes), ratio(cost.bytes, costs[0].bytes))
		}
	}
	totals, count := make([]pushCost, len(programs)), 0
	for _, repo := range b.repos {
		pulls, err := b.mergedPulls(ctx, repo)
		if err != nil {
			return err
		}
		for _, pull := range pulls {
			name, costs := fmt.Sprintf("%s %.9s", filepath.Base(repo), pull.merge), make([]pushCost, len(programs))
			for i, p := range programs {
				if costs[i], err = b.replay(ctx, p, repo, pull); err != nil {
					return fmt.Errorf("%s: %w", name, err)
				}
				totals[i] = pushCost{totals[i].calls + costs[i].calls, totals[i].bytes + costs[i].bytes}
			}
			count += len(pull.pushes)
			add(name, len(pull.pushes), costs)
		}
	}
	if count > 0 {
		add("all", count, totals)
	}
	return nil
}

func (b *bench) mergedPulls(ctx context.Context, repo string) (pulls []mergedPull, err error) {
	words := func(args ...string) []string {
		out, failure := output(b.gitCommand(ctx, repo, args...))
		err = errors.Join(err, failure)
		return strings.Fields(string(out))
	}
	for _, merge := range words("rev-list", "--first-parent", "--merges", "--grep=^Merge pull request", "--max-count=500", "HEAD") {
		pushes := words("rev-list", "--first-parent", "--reverse", merge+"^1.."+merge+"^2")
		if len(pushes) >= fewestPushes && len(pushes) <= mostPushes && len(pulls) < b.pullsPerRepo {
			pulls = append(pulls, mergedPull{merge, words("rev-parse", merge+"^1")[0], pushes})
		}
	}
	return pulls, err
}

// replay reviews each push with one state, and an endpoint that finds nothing and looks nothing up.
func (b *bench) replay(ctx context.Context, p program, repo string, pull mergedPull) (cost pushCost, err error) {
	dir, err := os.MkdirTemp(b.work, "pushes-")
	if err != nil {
		return cost, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	var calls, bytes atomic.Int64
	endpoint := httptest.NewServer(chatEndpoint(func(request *chatRequest) object {
		calls.Add(1)
		bytes.Add(int64(len(request.prompt())))
		return jsonChoice(review(nil, 0))
	}))
	defer endpoint.Close()
	t, err := b.newTrial(p, dir)
	if err == nil {
		err = b.git(ctx, dir, "clone", "--quiet", "--shared", "--no-checkout", "--", repo, dir)
	}
	for i, push := range pull.pushes {
		if err == nil {
			err = b.git(ctx, dir, "update-ref", "refs/heads/replayed", push)
		}
		if err == nil {
			err = t.with(gatewayEnv(endpoint.URL)...).prepare(ctx, "review", "-q", "--range", pull.base+"..replayed")
		}
		if i == 0 {
			calls.Store(0)
			bytes.Store(0)
		}
	}
	return pushCost{calls.Load(), bytes.Load()}, err
}
