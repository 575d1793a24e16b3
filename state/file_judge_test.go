package state

import (
	"errors"
	"strings"
	"testing"
	"time"
)

// scene is a lock, what is seen of it, and who looks. It starts as a renewed lock of ours,
// written a second ago on another host.
type scene struct {
	observation
	self   identity
	policy policy
}

func newScene() *scene {
	now := time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)
	return &scene{
		observation: observation{
			now: now, modified: now.Add(-time.Second), inode: inode{device: 7, number: 70},
			lock: &lockFile{
				Holder: Holder{RunID: "run", LockedAt: "2026-03-01T11:59:59.000Z", Hostname: "there", PID: 42},
				Token:  "token", BootID: "other-boot", Device: 7, Inode: 70, ProcessStart: 500, RenewalMS: 2000,
				Namespaces: namespaces{"pid": 21, "mnt": 22},
			},
		},
		self:   identity{hostname: "here", bootID: "boot", pid: 9, start: 900, namespaces: namespaces{"pid": 11, "mnt": 12}},
		policy: policyOf(Options{}),
	}
}

type detail func(*scene)

func unreadable(s *scene)   { s.lock, s.flaw = nil, errors.New("it is empty") }
func plain(s *scene)        { s.lock = &lockFile{Holder: s.lock.Holder} }
func ourKernel(s *scene)    { s.lock.BootID = s.self.bootID }
func ourName(s *scene)      { s.lock.Hostname = s.self.hostname }
func ourNamespace(s *scene) { s.lock.Namespaces = s.self.namespaces }
func kernelLocked(s *scene) { s.locked = true }
func probeOff(s *scene)     { s.policy.probe = false }
func tracked(s *scene)      { s.tracked = true }
func copied(s *scene)       { s.inode.number++ }
func witnessFree(s *scene)  { s.witnessFree = true }

func neighbour(s *scene) { ourKernel(s); ourName(s); ourNamespace(s); probeOff(s) }
func twin(s *scene)      { ourKernel(s); ourName(s); probeOff(s) }

func written(ago time.Duration) detail { return func(s *scene) { s.modified = s.now.Add(-ago) } }
func threshold(d time.Duration) detail { return func(s *scene) { s.policy.staleAfter = d } }
func pidIs(found process) detail       { return func(s *scene) { s.process = found } }
func dated(text Timestamp) detail      { return func(s *scene) { s.lock.LockedAt = text } }

func lockedAgo(d time.Duration) detail {
	return func(s *scene) { s.lock.LockedAt = Timestamp(s.now.Add(-d).Format(time.RFC3339Nano)) }
}

func TestJudge(t *testing.T) {
	const (
		live, stale      = false, true
		second, hour, ms = time.Second, time.Hour, time.Millisecond
		year             = 365 * 24 * hour
	)
	running := func(start uint64, age time.Duration) detail {
		return pidIs(process{state: processAlive, start: start, age: age})
	}
	itIsUs := func(age time.Duration) detail {
		return pidIs(process{state: processAlive, start: 900, age: age, self: true})
	}
	gone := pidIs(process{state: processGone})
	for _, c := range []struct {
		name    string
		details []detail
		rule    Rule
		stale   bool
		staleIn time.Duration
		reason  string
	}{
		{"unreadable and fresh", []detail{unreadable}, "L1", live, 59 * second, "it is empty"},
		{"unreadable, at the grace", []detail{unreadable, written(60 * second)}, "L1", live, ms, ""},
		{"unreadable, past the grace", []detail{unreadable, written(60*second + ms)}, "L1", stale, 0, "older than 1m0s"},
		{"unreadable ignores the threshold", []detail{unreadable, threshold(ms)}, "L1", live, 59 * second, ""},
		{"unreadable, from the future", []detail{unreadable, written(-hour)}, "L1", live, 60 * second, ""},
		{"not a file", []detail{unreadable, func(s *scene) { s.irregular = true }}, "L1", stale, 0, ""},
		{"tracked and empty", []detail{unreadable, tracked}, "L1", stale, 0, "checkout"},
		{"tracked, naming a live pid", []detail{plain, ourName, running(1, year), tracked}, "L1", stale, 0, "checkout"},
		{"tracked, in our format", []detail{tracked, copied}, "L1", stale, 0, "checkout"},
		{"ours under a tracked name", []detail{tracked, ourKernel, kernelLocked}, "L2", live, 0, ""},

		{"locked", []detail{ourKernel, kernelLocked}, "L2", live, 0, "still has"},
		{"locked and frozen for a year", []detail{ourKernel, kernelLocked, written(year), threshold(ms)}, "L2", live, 0, ""},
		{"locked, by a twin whose pid is not here", []detail{ourKernel, ourName, kernelLocked, gone}, "L2", live, 0, ""},
		{"unlocked, new hostname", []detail{ourKernel, written(0)}, "L2", stale, 0, "is gone"},
		{"unlocked, though the pid lives", []detail{ourKernel, ourName, ourNamespace, running(500, hour)}, "L2", stale, 0, ""},
		{"probe off", []detail{ourKernel, probeOff}, "L4", live, 29 * second, ""},
		{"a copy of the file", []detail{ourKernel, copied}, "L4", live, 29 * second, ""},
		{"another device", []detail{ourKernel, func(s *scene) { s.inode.device++ }}, "L4", live, 29 * second, ""},
		{"no boot id on either side", []detail{func(s *scene) { s.self.bootID = "" }, ourKernel}, "L4", live, 29 * second, ""},

		{"pid gone", []detail{neighbour, gone}, "L3", stale, 0, "42 is gone"},
		{"pid defunct", []detail{neighbour, pidIs(process{state: processDefunct})}, "L3", stale, 0, "defunct"},
		{"pid alive for a year", []detail{neighbour, running(500, year), written(year), threshold(ms)}, "L3", live, 0, "running"},
		{"pid unknowable", []detail{neighbour, written(year)}, "L3", live, 0, "cannot be examined"},
		{"pid alive, start unknown", []detail{neighbour, running(0, 0), written(year)}, "L3", live, 0, ""},
		{"pid reused", []detail{neighbour, running(501, hour)}, "L3", stale, 0, "reused"},
		{"plain, pid gone", []detail{plain, ourName, gone}, "L3", stale, 0, ""},
		{"plain, pid older than the lock", []detail{plain, ourName, running(1, 2*year), written(year), lockedAgo(year)}, "L3", live, 0, ""},
		{"plain, pid barely younger", []detail{plain, ourName, running(1, 9*second), written(10 * second)}, "L3", live, 0, ""},
		{"plain, pid clearly younger", []detail{plain, ourName, running(1, 7*second), written(10 * second)}, "L3", stale, 0, "reused"},
		{"plain, our pid, before we started", []detail{plain, ourName, itIsUs(900 * ms)}, "L3", stale, 0, "reused"},
		{"plain, our pid, since we started", []detail{plain, ourName, itIsUs(hour)}, "L3", live, 0, ""},
		{"restart, witness free", []detail{twin, witnessFree}, "L3", stale, 0, "restarted"},
		{"restart, numbers reused", []detail{twin, func(s *scene) { s.lock.Namespaces["pid"] = 12 }}, "L3", stale, 0, "restarted"},
		{"twin", []detail{twin, gone}, "L4", live, 29 * second, ""},
		{"twin with a shared namespace", []detail{twin, func(s *scene) { s.lock.Namespaces["mnt"] = 12 }}, "L4", live, 29 * second, ""},
		{"our name on another kernel", []detail{ourName, ourNamespace, gone, witnessFree}, "L4", live, 29 * second, ""},
		{"another name, witness free", []detail{ourKernel, probeOff, witnessFree}, "L4", live, 29 * second, ""},

		{"renewed, at the default", []detail{written(30 * second)}, "L4", live, ms, ""},
		{"renewed, past the default", []detail{written(30*second + ms)}, "L4", stale, 0, "older than 30s"},
		{"renewed, long threshold", []detail{written(hour), threshold(3 * hour)}, "L4", live, 2 * hour, ""},
		{"inside three periods", []detail{written(5 * second), threshold(ms)}, "L4", live, second, ""},
		{"past three periods", []detail{written(7 * second), threshold(ms)}, "L4", stale, 0, ""},
		{"an absurd period", []detail{written(year), func(s *scene) { s.lock.RenewalMS = 1 << 62 }}, "L4", stale, 0, ""},
		{"renewed, holder's clock behind", []detail{lockedAgo(hour)}, "L4", live, 29 * second, ""},
		{"not renewed, holder's clock ahead", []detail{lockedAgo(-hour), written(31 * second)}, "L4", stale, 0, ""},
		{"plain, under the default", []detail{plain, lockedAgo(hour)}, "L4", live, hour, ""},
		{"plain, past the default", []detail{plain, lockedAgo(2*hour + ms)}, "L4", stale, 0, "older than 2h"},
		{"plain, short threshold", []detail{plain, threshold(ms)}, "L4", stale, 0, ""},
		{"plain, dated in the future, fresh", []detail{plain, lockedAgo(-year)}, "L4", live, 2*hour - second, ""},
		{"plain, dated in the future, old", []detail{plain, lockedAgo(-year), written(3 * hour)}, "L4", stale, 0, ""},
		{"lockedAt is not a time", []detail{plain, dated("soon"), written(year)}, "L4", live, 0, "not a time"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newScene()
			for _, add := range c.details {
				add(s)
			}
			status := judge(s.observation, s.self, s.policy)
			if status.Rule != c.rule || status.Stale != c.stale || status.StaleIn != c.staleIn || !strings.Contains(status.Reason, c.reason) {
				t.Errorf("got %+v, want rule %s, stale %v, stale in %s, reason with %q", status, c.rule, c.stale, c.staleIn, c.reason)
			}
		})
	}
}

func TestRenewalPeriod(t *testing.T) {
	for staleAfter, want := range map[time.Duration]time.Duration{
		0: 2 * time.Second, time.Hour: 2 * time.Second, time.Second: 250 * time.Millisecond, time.Millisecond: shortestRenewal,
	} {
		equal(t, "period", policy{staleAfter: staleAfter}.renewalPeriod(), want)
	}
}

// Callers keep only 400 characters of an error.
func TestLockedErrorFitsAndNamesTheFacts(t *testing.T) {
	s := newScene()
	s.lock.Hostname = "\x1b[2J" + strings.Repeat("h", 5000)
	status := judge(s.observation, s.self, s.policy)
	status.Name = "feat_library_2c700d75a9"
	message := (&LockedError{Lock: status}).Error()
	for _, part := range []string{"pid 42", "age 1s", "rule L4", "stale in 29s", "clean-locks"} {
		if !strings.Contains(message, part) {
			t.Errorf("%q lacks %q", message, part)
		}
	}
	if !strings.HasPrefix(message, "feature locked: feat_library_2c700d75a9") || len(message) > 390 || strings.Contains(message, "\x1b") {
		t.Errorf("message = %q", message)
	}
}
