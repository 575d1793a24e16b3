package github_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/forge"
	"github.com/clawrun/clawrun/internal/forge/github"
	"github.com/clawrun/clawrun/test/harness"
	"github.com/clawrun/clawrun/test/harness/githubtest"
)

// The scripted API fails a test whose client comes back before a limit has ended.
func TestEveryRequestSurvivesEveryFaultWithoutADuplicate(t *testing.T) {
	for name, fault := range map[string]githubtest.Fault{
		"lost reply":             {Kind: githubtest.LostReply},
		"server error":           {Kind: githubtest.ServerError},
		"secondary, with a time": {Kind: githubtest.SecondaryLimit, Wait: 90 * time.Second},
		"secondary, without":     {Kind: githubtest.SecondaryLimit},
		"primary":                {Kind: githubtest.PrimaryLimit, Wait: 4 * time.Minute},
		"too quickly":            {Kind: githubtest.TooQuickly},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			for _, fault.Suffix = range []string{"/user", "/graphql", "/reviews", "/status"} {
				f.api.Inject(fault)
			}
			fault.Method = "POST"
			for _, fault.Suffix = range []string{"/issues/1/comments", "/statuses/" + f.git.Head()} {
				f.api.Inject(fault)
			}
			if got := f.publish(f.report(finding("a", 10, 10), finding("b", 30, 30))); got.Posted != 2 || got.Summary == "" {
				t.Errorf("got %+v", got)
			}
			f.wantCounts(1, 2, 1)
		})
	}
}

func TestAFailedPartSparesTheOthersAndTheNextJobFinishesIt(t *testing.T) {
	f := newFixture(t)
	f.api.Inject(slices.Repeat([]githubtest.Fault{{Kind: githubtest.ServerError, Suffix: "/reviews"}}, 4)...)
	r := f.report(finding("a", 10, 10))
	if _, err := f.try(r); err == nil || !strings.Contains(err.Error(), "post inline comments: GitHub answered 502") {
		t.Errorf("got %v", err)
	}
	f.wantCounts(1, 0, 1)
	f.publish(r)
	f.wantCounts(1, 1, 1)
}

func TestALongRateLimitEndsPublishingAtOnce(t *testing.T) {
	f := newFixture(t)
	f.api.Inject(githubtest.Fault{Kind: githubtest.PrimaryLimit, Suffix: "/reviews", Wait: 40 * time.Minute})
	_, err := f.try(f.report(finding("a", 10, 10)))
	if err == nil || errors.Is(err, forge.ErrReadOnly) || !strings.Contains(err.Error(), "another 40m1s") {
		t.Errorf("got %v", err)
	}
	if waited := time.Duration(f.elapsed.Load()); waited > time.Minute {
		t.Errorf("waited %s", waited)
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	f := newFixture(t)
	f.api.Inject(githubtest.Fault{Kind: githubtest.SecondaryLimit})
	ctx, cancel := context.WithCancel(t.Context())
	client := f.client()
	client.UseClock(f.now, func(time.Duration) { cancel() })
	if _, err := client.Publisher(f.target).Publish(ctx, f.report(), forge.Reviewed{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAForksTokenGetsOneClearError(t *testing.T) {
	f := newFixture(t)
	f.api.ReadOnly()
	_, err := f.try(f.report(finding("a", 10, 10)))
	if !errors.Is(err, forge.ErrReadOnly) || strings.Count(err.Error(), "fork") != 1 {
		t.Errorf("got %v", err)
	}
}

func TestABadTokenOrRepositoryNamesTheRemedy(t *testing.T) {
	f := newFixture(t)
	client, err := github.New(github.Options{APIURL: f.api.URL(), Token: "expired-secret"})
	harness.Must(t, err)
	_, err = client.Publisher(f.target).Publish(t.Context(), f.report(), forge.Reviewed{})
	if err == nil || strings.Count(err.Error(), "GITHUB_TOKEN") != 1 || strings.Contains(err.Error(), "expired-secret") {
		t.Errorf("got %v", err)
	}
	f.target.Repo = "other"
	if _, err := f.try(f.report()); err == nil || !strings.Contains(err.Error(), "check the repository") {
		t.Errorf("got %v", err)
	}
}

func TestNewRefusesBadSettings(t *testing.T) {
	for _, options := range []github.Options{
		{Token: " "}, {Token: "t", APIURL: "localhost"}, {Token: "t", APIURL: "ftp://localhost"}, {Token: "t", APIURL: "https://u:secret@localhost"},
	} {
		if _, err := github.New(options); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%+v: got %v", options, err)
		}
	}
}
