package service

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/clawrun/clawrun/internal/server/queue"
)

func TestATimelineShowsADeathATakeoverAndAWait(t *testing.T) {
	stale := &queue.Lock{Rule: "L2"}
	events := []queue.Event{
		{Attempt: 1, Kind: queue.AttemptStart},
		{Attempt: 1, Kind: queue.FeatureStart, Feature: "a"},
		{Attempt: 2, Kind: queue.AttemptStart, Lock: stale},
		{Attempt: 2, Kind: queue.LockReclaimed, Feature: "a", Lock: stale},
		{Attempt: 2, Kind: queue.FeatureStart, Feature: "a"},
		{Attempt: 2, Kind: queue.LockWait, Feature: "b", Lock: &queue.Lock{}},
		{Attempt: 2, Kind: queue.FeatureDone, Feature: "a"},
		{Attempt: 2, Kind: queue.FeatureStart, Feature: "b"},
	}
	for i := range events {
		events[i].At = time.Unix(int64(i), 0)
	}
	var got []string
	for _, shift := range shiftsOf(queue.Run{Status: queue.Running, Attempts: 2}, events, time.Unix(9, 0)) {
		got = append(got, fmt.Sprintf("shift %s takeover=%v", shift.Outcome, shift.Takeover != nil))
		for _, span := range shift.Spans {
			got = append(got, fmt.Sprintf("%s %d-%d %s wait=%v lock=%v", span.Feature, span.Start.Unix(), span.End.Unix(), span.Outcome, span.Waiting, span.Lock != nil))
		}
	}
	want := `shift lost takeover=false
a 1-1 lost wait=false lock=false
shift open takeover=true
a 4-6 done wait=false lock=true
b 5-7 done wait=true lock=true
b 7-9 open wait=false lock=false`
	if got := strings.Join(got, "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
