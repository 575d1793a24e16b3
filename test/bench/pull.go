package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// warmUps is how many pull requests go before those that are measured.
const warmUps = 2

// pullTrial is clawrun on a repository of pull requests, with an endpoint as its reviewer.
type pullTrial struct {
	*trial
	bench    *bench
	endpoint *httptest.Server
}

func (b *bench) newPullTrial(repo string, answer func(*chatRequest) object) (*pullTrial, error) {
	t, err := b.newTrial(b.programs[0], repo)
	if err != nil {
		return nil, err
	}
	endpoint := httptest.NewServer(chatEndpoint(answer))
	t = t.with(gatewayEnv(endpoint.URL)...)
	if b.database != "" {
		t = t.with("CLAWPATCH_DATABASE_URL="+b.database, "CLAWPATCH_PROJECT=bench-"+rand.Text())
	}
	b.pulls.heading = []string{"One-line pull request", "Time", "CPU, with git", "Peak memory", "Note"}
	return &pullTrial{t, b, endpoint}, nil
}

func (b *bench) addPull(name string, all samples, note string) {
	summary := all.summary()
	b.pulls.add(name, showTimes(all), showTime(summary.CPU), showBytes(summary.Memory), note)
}

// review measures one pull request. It fails unless the run reported the faulty line.
func (t *pullTrial) review(ctx context.Context, pull int) (sample, error) {
	if err := t.bench.git(ctx, t.repo, "checkout", "--quiet", pullName(pull)); err != nil {
		return sample{}, err
	}
	s, err := t.measure(ctx, "review", "-q", "--since", "main", "--fail-on", "medium")
	if err == nil && s.Exit != failedGate {
		err = fmt.Errorf("the review of %s exited %d, and should have failed the gate", pullName(pull), s.Exit)
	}
	return s, err
}

// inTurn has each trial review the same pull requests, starting with first, and returns the samples after the warm-up.
func (b *bench) inTurn(ctx context.Context, first int, trials ...*pullTrial) ([]samples, error) {
	all := make([]samples, len(trials))
	for pull := range warmUps + b.runs {
		for i, t := range trials {
			s, err := t.review(ctx, first+pull)
			if err != nil {
				return nil, err
			}
			if pull >= warmUps {
				all[i] = append(all[i], s)
			}
		}
	}
	return all, nil
}

func against(a, b samples) string {
	return fmt.Sprintf("%s the time and %s the CPU of no finding", ratio(a.summary().Time, b.summary().Time), ratio(a.summary().CPU, b.summary().CPU))
}

// pullOnLargeTree measures the command and the server.
func (b *bench) pullOnLargeTree(ctx context.Context) error {
	repo, err := b.pullRepo(ctx, b.files/filesPerPackage, filesPerPackage, 2*(warmUps+b.runs)+2)
	if err != nil {
		return err
	}
	t, err := b.newPullTrial(repo, answerPull)
	if err != nil {
		return err
	}
	defer t.endpoint.Close()
	cold, err := t.review(ctx, 2*(warmUps+b.runs))
	if err != nil {
		return err
	}
	b.addPull(fmt.Sprintf("review --since, %d files, a new state", b.files), samples{cold}, "")
	if err := t.prepare(ctx, "map"); err != nil {
		return err
	}
	building, err := t.review(ctx, 2*(warmUps+b.runs)+1)
	if err != nil {
		return err
	}
	b.addPull("the next, which fills the cache", samples{building}, "")
	warm, err := b.inTurn(ctx, 0, t)
	if err != nil {
		return err
	}
	b.addPull(fmt.Sprintf("review --since, %d files", b.files), warm[0], "")
	var served samples
	for pull := range warmUps + b.runs {
		s, err := t.serve(ctx, warmUps+b.runs+pull)
		if err != nil {
			return err
		}
		served = append(served, s)
	}
	b.addPull(fmt.Sprintf("server, %d files", b.files), served[warmUps:], "with the server's start and stop")
	return nil
}

// serve measures a server that starts, reviews one pull request and stops.
func (t *pullTrial) serve(ctx context.Context, pull int) (s sample, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	server := t.with("CLAWPATCH_STATE_DIR="+t.file("server"), "CLAWPATCH_ALLOWED_REPOS="+t.repo, "CLAWPATCH_LISTEN=127.0.0.1:0").
		exec(ctx, t.stopwatch, []string{t.path, "serve"})
	var result bytes.Buffer
	server.Stdout = &result
	stderr, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		return s, err
	}
	log := bufio.NewScanner(stderr)
	awaitLine := func(message string) (line struct{ Msg, Address, Status string }, err error) {
		for log.Scan() {
			if json.Unmarshal(log.Bytes(), &line) == nil && line.Msg == message {
				return line, nil
			}
		}
		return line, fmt.Errorf("the server ended before it said %q", message)
	}
	line, err := awaitLine("listening")
	if err == nil {
		err = submit(ctx, line.Address, fmt.Sprintf(`{"repo": %q, "head": %q, "base": "main"}`, t.repo, pullName(pull)))
	}
	if err == nil {
		if line, err = awaitLine("run finished"); err == nil && (line.Status != "completed" || !bytes.Contains(log.Bytes(), []byte(`"calls":1`))) {
			err = fmt.Errorf("the server's run did not complete with one call: %s", log.Text())
		}
	}
	stopErr := server.Process.Signal(syscall.SIGTERM)
	_, _ = io.Copy(io.Discard, stderr) // Wait closes the pipe, so it is read to its end first.
	return s, errors.Join(err, stopErr, server.Wait(), json.Unmarshal(result.Bytes(), &s))
}

func submit(ctx context.Context, address, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+"/v1/runs", strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("submit a run: %s", response.Status)
	}
	return nil
}

// pullOnLargeState compares a state with no finding to one that a whole review has filled, and to one
// that has seen many pull requests on the same line.
func (b *bench) pullOnLargeState(ctx context.Context) error {
	packages := b.findings / len(functionNames)
	repo, err := b.pullRepo(ctx, packages+1, 1, b.earlier+warmUps+b.runs)
	if err != nil {
		return err
	}
	trials := make([]*pullTrial, 3)
	for i := range trials {
		if trials[i], err = b.newPullTrial(repo, answerPull); err != nil {
			return err
		}
		defer trials[i].endpoint.Close()
		if err := errors.Join(trials[i].prepare(ctx, "init"), trials[i].prepare(ctx, "map")); err != nil {
			return err
		}
	}
	filled, worn := trials[1], trials[2]
	if err := filled.prepare(ctx, "review", "-q", "--all", "--jobs", "8"); err != nil {
		return err
	}
	if b.database == "" {
		before := sizeOf(filled.file("state"))
		s, err := filled.measure(ctx, "ci", "-q", "--all")
		if err = errors.Join(err, filled.wantFindings(packages*len(functionNames))); err != nil {
			return err
		}
		b.addPull(fmt.Sprintf("no pull request: ci --all with nothing due, %d findings", b.findings), samples{s},
			fmt.Sprintf("stores %.1f kB", float64(sizeOf(filled.file("state"))-before)/1e3))
	}
	for pull := range b.earlier {
		if _, err := worn.review(ctx, pull); err != nil {
			return err
		}
	}
	time.Sleep(min(b.delay, time.Second) * 2) // A record's summary is kept once the record is two seconds old.
	all, err := b.inTurn(ctx, b.earlier, trials...)
	if err != nil {
		return err
	}
	b.addPull(fmt.Sprintf("%d files, no finding", packages+1), all[0], "")
	b.addPull(fmt.Sprintf("%d findings elsewhere", b.findings), all[1], against(all[1], all[0]))
	b.addPull(fmt.Sprintf("after %d others on the same line", b.earlier), all[2], against(all[2], all[0]))
	return nil
}

func sizeOf(dir string) (bytes int64) {
	_ = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				bytes += info.Size()
			}
		}
		return nil
	})
	return bytes
}
