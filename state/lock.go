package state

import (
	"fmt"
	"time"
)

// Holder says who has a lock. These are the four fields that clawpatch writes.
type Holder struct {
	RunID    string    `json:"lockedByRunId"`
	LockedAt Timestamp `json:"lockedAt"`
	Hostname string    `json:"hostname"`
	PID      int       `json:"pid"`
}

// Rule names the rule that decided whether a lock is stale.
type Rule string

// The rules, in the order in which they are tried.
const (
	// RuleUnreadable is for a lock that names no holder. It goes stale after a grace period.
	RuleUnreadable Rule = "L1"
	// RuleKernel is for a holder on this kernel, which knows whether it is alive.
	RuleKernel Rule = "L2"
	// RuleProcess is for a holder on this host, whose process can be looked up.
	RuleProcess Rule = "L3"
	// RuleAge is for a holder on another host. Its lock goes stale by age.
	RuleAge Rule = "L4"
)

// LockStatus is a lock and the verdict on it.
type LockStatus struct {
	// Name is the id of the feature, or the name of the lease.
	Name string
	// Holder is zero if the lock is unreadable. Its text comes from the lock, unchecked.
	Holder Holder
	// Age runs from the last renewal, or from the claim if the holder does not renew.
	Age   time.Duration
	Stale bool
	Rule  Rule
	// Reason explains the verdict to a person.
	Reason string
	// StaleIn is the time until the lock goes stale unless it is renewed.
	// It is zero if the lock is stale already or age does not decide.
	StaleIn time.Duration
}

// LockedError means that someone else holds a lease.
type LockedError struct {
	Lock LockStatus
	// named is true if the lease is not a feature's.
	named bool
}

func (e *LockedError) Error() string {
	lock, subject := e.Lock, "feature locked"
	if e.named {
		subject = "lease held"
	}
	message := subject + ": " + lock.Name
	if holder := lock.Holder; holder != (Holder{}) {
		message += fmt.Sprintf(" by run %.40q (pid %d on %.64q)", holder.RunID, holder.PID, holder.Hostname)
	}
	message += fmt.Sprintf(", age %s; rule %s: %s", brief(lock.Age), lock.Rule, lock.Reason)
	if lock.StaleIn > 0 {
		message += "; stale in " + brief(lock.StaleIn).String()
	}
	return message + "; `clawrun clean-locks` clears it"
}

// brief rounds a duration for a message.
func brief(d time.Duration) time.Duration {
	if d < 10*time.Second {
		return d.Round(time.Millisecond)
	}
	return d.Round(time.Second)
}

const (
	defaultGrace         = time.Minute
	defaultStalePlain    = 2 * time.Hour
	defaultStaleRenewing = 30 * time.Second
	longestRenewal       = 2 * time.Second
	shortestRenewal      = 10 * time.Millisecond
	// missedRenewals is how many periods a holder may miss under any threshold.
	missedRenewals = 3
)

// policy is the operator's part in judging locks.
type policy struct {
	// staleAfter is zero if the operator set no threshold.
	staleAfter time.Duration
	grace      time.Duration
	probe      bool
}

func policyOf(options Options) policy {
	p := policy{staleAfter: options.StaleAfter, grace: options.Grace, probe: !options.DisableProbe}
	fallBack(&p.grace, defaultGrace)
	return p
}

// threshold is the age at which a lock goes stale under rule L4.
// renewal is the holder's own period, or zero if it does not renew.
func (p policy) threshold(renewal time.Duration) time.Duration {
	limit := p.staleAfter
	if renewal == 0 {
		fallBack(&limit, defaultStalePlain)
	}
	fallBack(&limit, defaultStaleRenewing)
	return max(limit, missedRenewals*renewal)
}

func (p policy) renewalPeriod() time.Duration {
	return max(shortestRenewal, min(longestRenewal, p.threshold(0)/4)).Truncate(time.Millisecond)
}
